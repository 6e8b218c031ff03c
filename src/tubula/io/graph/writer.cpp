#include <fmt/format.h>

#include <algorithm>

#include <span>
#include "tubula/compute/tasks.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph/text.hpp"
#include "tubula/io/graph_io.hpp"

namespace tubula {
namespace {

std::string sac_text(const Sac& sac, int dimension) {
  std::string text = fmt::format("\n  {{\"base\": {}, \"centre\": {}", json_point(sac.base, dimension),
                                 json_point(sac.centre, dimension));
  for (const auto& [key, member] : kSacNumbers)
    text += fmt::format(R"(, "{}": {})", key, decimal(sac.*member));
  return text += '}';
}

/// With all digits, as the measures depend on them. Adding zero turns -0 into 0.
std::string exact_text(const Vec3& vector) {
  if (!std::isfinite(vector.x + vector.y + vector.z))
    throw Error(ErrorKind::usage, "the grid of the graph's image holds a number that is not finite");
  return fmt::format("[{},{},{}]", vector.x + 0.0, vector.y + 0.0, vector.z + 0.0);
}

std::string image_text(const ImageRecord& image) {
  const Geometry& grid = image.grid;
  return fmt::format(R"(
 "image": {{"size": [{},{},{}], "spacing": {}, "origin": {},
   "direction": [{},{},{}], "examined": {}, "mask_voxels": {}}},)",
                     grid.size.x, grid.size.y, grid.size.z, exact_text(grid.spacing), exact_text(grid.origin),
                     exact_text(grid.direction[0]), exact_text(grid.direction[1]),
                     exact_text(grid.direction[2]), image.examined,
                     image.mask_voxels ? std::to_string(*image.mask_voxels) : "null");
}

std::string retina_text(const RetinaRecord& retina) {
  std::string text = fmt::format(R"(
 "retina": {{"flaw": {})",
                                 json_string(retina.flaw));
  if (retina.quality) text += R"(, "quality": )" + decimal(*retina.quality);
  if (retina.eye) text += fmt::format(R"(, "eye": "{}")", name(*retina.eye));
  if (retina.fovea) text += R"(, "fovea": )" + json_point(*retina.fovea, 2);
  if (retina.disc) {
    text += fmt::format(R"(, "disc": {}, "disc_diameter": {}, "disc_guessed": {})",
                        json_point(retina.disc->centre, 2), decimal(retina.disc->diameter),
                        retina.is_disc_guessed);
  }
  return text += "},";
}

std::string branch_text(const Branch& branch, std::size_t id, int dimension) {
  const std::optional<double> tortuosity = branch.tortuosity();
  std::string text = fmt::format(R"(
  {{"id": {}, "nodes": [{}, {}], "length": {}, "mean_diameter": {}, "tortuosity": {})",
                                 id, branch.nodes[0], branch.nodes[1], decimal(branch.length()),
                                 decimal(branch.mean_diameter()), tortuosity ? decimal(*tortuosity) : "null");
  if (branch.label) text += fmt::format(R"(, "label": {})", *branch.label);
  if (!branch.name.empty()) text += R"(, "name": )" + json_string(branch.name);
  if (!branch.lobe.empty()) text += R"(, "lobe": )" + json_string(branch.lobe);
  text += ",\n   \"points\": " + json_points(branch.points, dimension);
  for (const auto& [key, values] : {std::pair("radii", &branch.radii),
                                    {"min_diameters", &branch.min_diameters},
                                    {"max_diameters", &branch.max_diameters},
                                    {"confidences", &branch.confidences},
                                    {"wall_thicknesses", &branch.wall_thicknesses}}) {
    if (!values->empty()) text += fmt::format(",\n   \"{}\": {}", key, json_numbers(*values));
  }
  return text += '}';
}

}  // namespace

void round_as_stored(const Context& context, Graph& graph) {
  // The quotient is the double nearest to the decimal, which is what a reader gets.
  const auto round = [](double& value) { value = std::round(value * kDecimalScale) / kDecimalScale + 0.0; };
  const auto round_point = [&](Vec3& point) {
    if (graph.dimension == 2) point.z = 0;
    for (int axis = 0; axis < 3; ++axis) round(point[axis]);
  };
  std::ranges::for_each(graph.roots, round_point);
  for (Node& node : graph.nodes) round_point(node.position);
  parallel_for(context, std::ssize(graph.branches), kBranchesPerTask, [&](Index begin, Index end) {
    for (Branch& branch : std::span(graph.branches).subspan(begin, end - begin)) {
      std::ranges::for_each(branch.points, round_point);
      for (const auto profile : Branch::kProfiles) std::ranges::for_each(branch.*profile, round);
      branch.name = valid_utf8(branch.name);
    }
  });
  for (Sac& sac : graph.sacs) {
    round_point(sac.base);
    round_point(sac.centre);
    for (const auto& entry : kSacNumbers) round(sac.*entry.second);
  }
  if (!graph.retina) return;
  if (graph.retina->quality) round(*graph.retina->quality);
  if (graph.retina->fovea) round_point(*graph.retina->fovea);
  if (graph.retina->disc) {
    round_point(graph.retina->disc->centre);
    round(graph.retina->disc->diameter);
  }
}

void write_graph(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  const int dimension = graph.dimension;
  const auto node_text = [&](const Node& node) {
    return fmt::format("\n  {{\"id\": {}, \"kind\": \"{}\", \"position\": {}}}", &node - graph.nodes.data(),
                       name(node.kind), json_point(node.position, dimension));
  };
  const std::string branches =
      text_in_parallel(std::ssize(graph.branches), kBranchesPerTask, [&](std::string& text, Index id) {
        (id == 0 ? text : text += ',') += branch_text(graph.branches[id], id, dimension);
      });
  write_text(
      fmt::format(
          R"({{"format": "tubula-graph", "version": 2, "space": "LPS", "units": "{}", "dimension": {}, "total_length": {},{}{}{}
 "roots": {},
 "sacs": {},
 "nodes": {},
 "branches": [{}]}}
)",
          name(graph.units), dimension, decimal(graph.total_length()),
          graph.image ? image_text(*graph.image) : "", graph.retina ? retina_text(*graph.retina) : "",
          graph.anatomy == Anatomy::none ? "" : fmt::format(R"( "anatomy": "{}",)", name(graph.anatomy)),
          json_points(graph.roots, dimension),
          json_list(graph.sacs, [&](const Sac& sac) { return sac_text(sac, dimension); }),
          json_list(graph.nodes, node_text), branches),
      path);
}

}  // namespace tubula
