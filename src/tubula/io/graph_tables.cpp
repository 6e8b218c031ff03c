#include <fmt/core.h>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/graph_export.hpp"
#include "tubula/io/graph_text.hpp"
#include "tubula/io/output_folder.hpp"

namespace tubula {

void write_branches_csv(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::string text = "id,start_node,end_node,units,length,chord,mean_diameter,tortuosity\n";
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const Branch& branch = graph.branches[id];
    text += fmt::format("{},{},{},{},", id, branch.nodes[0], branch.nodes[1], name(graph.units));
    const double chord = distance(branch.points.front(), branch.points.back());
    for (const double measure : {branch.length(), chord, branch.mean_diameter()}) {
      append_decimal(text, measure);
      text += ',';
    }
    if (const auto tortuosity = branch.tortuosity()) append_decimal(text, *tortuosity);
    text += '\n';
  }
  write_text(text, path);
}

void write_junctions_csv(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::vector<std::string> branch_ids(graph.nodes.size());
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    for (const Index node : graph.branches[id].nodes) {
      branch_ids[node] += fmt::format("{}{}", branch_ids[node].empty() ? "" : " ", id);
    }
  }
  const std::vector<int> degrees = graph.degrees();
  std::string text = "id,units,x,y,z,degree,branches\n";
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    if (graph.nodes[id].kind != NodeKind::junction) continue;
    text += fmt::format("{},{},", id, name(graph.units));
    append_position(text, graph.nodes[id].position, graph.dimension, ',');
    if (graph.dimension == 2) text += ',';
    text += fmt::format(",{},{}\n", degrees[id], branch_ids[id]);
  }
  write_text(text, path);
}

}  // namespace tubula
