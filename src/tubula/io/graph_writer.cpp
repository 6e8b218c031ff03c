#include <fmt/core.h>

#include "tubula/io/graph_io.hpp"
#include "tubula/io/graph_text.hpp"
#include "tubula/io/output_folder.hpp"

namespace tubula {
namespace {

void append_point(std::string& text, const Vec3& point, int dimension) {
  text += '[';
  append_position(text, point, dimension, ',');
  text += ']';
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
  text += ",\n   \"points\": [";
  for (std::size_t i = 0; i < branch.points.size(); ++i) {
    if (i > 0) text += ',';
    append_point(text, branch.points[i], dimension);
  }
  text += "],\n   \"radii\": [";
  for (std::size_t i = 0; i < branch.radii.size(); ++i) {
    if (i > 0) text += ',';
    append_decimal(text, branch.radii[i]);
  }
  text += "]}";
}

}  // namespace

void write_graph(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::string text = fmt::format(
      R"({{"format": "tubula-graph", "version": 1, "space": "LPS", "units": "{}",)", name(graph.units));
  text += "\n \"nodes\": [";
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    text += id == 0 ? "\n  " : ",\n  ";
    text += fmt::format(R"({{"id": {}, "kind": "{}", "position": )", id, name(graph.nodes[id].kind));
    append_point(text, graph.nodes[id].position, graph.dimension);
    text += '}';
  }
  text += "],\n \"branches\": [";
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    text += id == 0 ? "\n  " : ",\n  ";
    append_branch(text, graph.branches[id], id, graph.dimension);
  }
  text += "]}\n";
  write_text(text, path);
}

}  // namespace tubula
