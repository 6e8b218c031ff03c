#include <fmt/core.h>

#include <algorithm>

#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph/text.hpp"
#include "tubula/io/graph_io.hpp"

namespace tubula {
namespace {

void append_point(std::string& text, const Vec3& point, int dimension) {
  text += '[';
  append_position(text, point, dimension, ',');
  text += ']';
}

/// `append(item)` writes each. `separator` goes between them.
template <class Items, class Append>
void append_list(std::string& text, const Items& items, std::string_view separator, const Append& append) {
  text += '[';
  for (const auto& item : items) {
    if (&item != items.data()) text += separator;
    append(item);
  }
  text += ']';
}

void append_series(std::string& text, std::string_view key, const std::vector<double>& values) {
  if (values.empty()) return;
  text += fmt::format(",\n   \"{}\": ", key);
  append_list(text, values, ",", [&](double value) { append_decimal(text, value); });
}

void append_sac(std::string& text, const Sac& sac, int dimension) {
  append_point(text += "\n  {\"base\": ", sac.base, dimension);
  append_point(text += R"(, "centre": )", sac.centre, dimension);
  for (const auto& [key, member] : kSacNumbers)
    append_decimal(text += fmt::format(R"(, "{}": )", key), sac.*member);
  text += '}';
}

/// With all digits, as the measures depend on them. Adding zero turns -0 into 0.
std::string exact_text(const Vec3& vector) {
  if (!std::isfinite(vector.x + vector.y + vector.z))
    throw Error(ErrorKind::usage, "the grid of the graph's image holds a number that is not finite");
  return fmt::format("[{},{},{}]", vector.x + 0.0, vector.y + 0.0, vector.z + 0.0);
}

void append_image(std::string& text, const ImageRecord& image) {
  const Geometry& grid = image.grid;
  text +=
      fmt::format(R"(
 "image": {{"size": [{},{},{}], "spacing": {}, "origin": {},
   "direction": [{},{},{}], "examined": {}, "mask_voxels": {}}},)",
                  grid.size.x, grid.size.y, grid.size.z, exact_text(grid.spacing), exact_text(grid.origin),
                  exact_text(grid.direction[0]), exact_text(grid.direction[1]), exact_text(grid.direction[2]),
                  image.examined, image.mask_voxels ? std::to_string(*image.mask_voxels) : "null");
}

void append_branch(std::string& text, const Branch& branch, std::size_t id, int dimension) {
  text += fmt::format(R"({{"id": {}, "nodes": [{}, {}], "length": )", id, branch.nodes[0], branch.nodes[1]);
  append_decimal(text, branch.length());
  text += R"(, "mean_diameter": )";
  append_decimal(text, branch.mean_diameter());
  text += R"(, "tortuosity": )";
  if (const auto tortuosity = branch.tortuosity()) {
    append_decimal(text, *tortuosity);
  } else {
    text += "null";
  }
  if (branch.label) text += fmt::format(R"(, "label": {})", *branch.label);
  if (!branch.name.empty()) text += R"(, "name": )" + json_string(branch.name);
  text += ",\n   \"points\": ";
  append_list(text, branch.points, ",", [&](const Vec3& point) { append_point(text, point, dimension); });
  append_series(text, "radii", branch.radii);
  append_series(text, "min_diameters", branch.min_diameters);
  append_series(text, "max_diameters", branch.max_diameters);
  append_series(text, "confidences", branch.confidences);
  text += '}';
}

}  // namespace

void round_as_stored(Graph& graph) {
  // The quotient is the double nearest to the decimal, which is what a reader gets.
  const auto round = [](double& value) { value = std::round(value * kDecimalScale) / kDecimalScale + 0.0; };
  const auto round_point = [&](Vec3& point) {
    if (graph.dimension == 2) point.z = 0;
    for (int axis = 0; axis < 3; ++axis) round(point[axis]);
  };
  std::ranges::for_each(graph.roots, round_point);
  for (Node& node : graph.nodes) round_point(node.position);
  for (Branch& branch : graph.branches) {
    std::ranges::for_each(branch.points, round_point);
    for (const auto profile : Branch::kProfiles) std::ranges::for_each(branch.*profile, round);
    branch.name = valid_utf8(branch.name);
  }
  for (Sac& sac : graph.sacs) {
    round_point(sac.base);
    round_point(sac.centre);
    for (const auto& entry : kSacNumbers) round(sac.*entry.second);
  }
}

void write_graph(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  const int dimension = graph.dimension;
  std::string text = fmt::format(
      R"({{"format": "tubula-graph", "version": 2, "space": "LPS", "units": "{}", "dimension": {}, "total_length": )",
      name(graph.units), dimension);
  append_decimal(text, graph.total_length());
  text += ',';
  if (graph.image) append_image(text, *graph.image);
  append_list(text += "\n \"roots\": ", graph.roots, ",",
              [&](const Vec3& root) { append_point(text, root, dimension); });
  append_list(text += ",\n \"sacs\": ", graph.sacs, ",",
              [&](const Sac& sac) { append_sac(text, sac, dimension); });
  append_list(text += ",\n \"nodes\": ", graph.nodes, ",", [&](const Node& node) {
    text += fmt::format("\n  {{\"id\": {}, \"kind\": \"{}\", \"position\": ", &node - graph.nodes.data(),
                        name(node.kind));
    append_point(text, node.position, dimension);
    text += '}';
  });
  append_list(text += ",\n \"branches\": ", graph.branches, ",", [&](const Branch& branch) {
    append_branch(text += "\n  ", branch, &branch - graph.branches.data(), dimension);
  });
  write_text(text += "}\n", path);
}

}  // namespace tubula
