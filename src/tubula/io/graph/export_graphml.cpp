#include <fmt/core.h>

#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/text.hpp"

namespace tubula {
namespace {

void declare(std::string& text, std::string_view owner, std::string_view type,
             std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys)
    text +=
        fmt::format("<key id=\"{0}\" for=\"{1}\" attr.name=\"{0}\" attr.type=\"{2}\"/>\n", key, owner, type);
}

void append_data(std::string& text, std::string_view key, std::string_view value) {
  text += fmt::format("  <data key=\"{}\">{}</data>\n", key, value);
}

void append_number(std::string& text, std::string_view key, double value) {
  std::string digits;
  append_decimal(digits, value);
  append_data(text, key, digits);
}

std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char letter : on_one_line(text))
    escaped += letter == '&'   ? "&amp;"
               : letter == '<' ? "&lt;"
               : letter == '>' ? "&gt;"
                               : std::string(1, letter);
  return escaped;
}

void append_numbers(std::string& text, std::string_view key, const std::vector<double>& values) {
  std::string list;
  for (const double value : values) append_decimal(list += list.empty() ? '[' : ',', value);
  if (!values.empty()) append_data(text, key, list + ']');
}

void append_edge(std::string& text, const Graph& graph, std::size_t id) {
  const Branch& branch = graph.branches[id];
  text += fmt::format("<edge id=\"{}\" source=\"{}\" target=\"{}\">\n", id, branch.nodes[0], branch.nodes[1]);
  append_data(text, "branch_id", std::to_string(id));
  // Readers of an undirected graph forget which node was the source.
  append_data(text, "first_node", std::to_string(branch.nodes[0]));
  append_number(text, "length", branch.length());
  append_number(text, "mean_diameter", branch.mean_diameter());
  if (const auto tortuosity = branch.tortuosity()) append_number(text, "tortuosity", *tortuosity);
  if (branch.label) append_data(text, "label", std::to_string(*branch.label));
  if (!branch.name.empty()) append_data(text, "name", xml_text(branch.name));
  // GraphML has no lists, so these are JSON.
  std::string points;
  for (const Vec3& point : branch.points)
    append_position(points += points.empty() ? "[[" : "],[", point, graph.dimension, ',');
  append_data(text, "points", points + "]]");
  append_numbers(text, "radii", branch.radii);
  append_numbers(text, "min_diameters", branch.min_diameters);
  append_numbers(text, "max_diameters", branch.max_diameters);
  text += "</edge>\n";
}

}  // namespace

void write_graphml(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::string text =
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml "
      "xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n";
  declare(text, "graph", "string", {"space", "units"});
  declare(text, "node", "string", {"kind"});
  declare(text, "node", "double", {"x", "y", "z"});
  declare(text, "edge", "int", {"branch_id", "first_node"});
  declare(text, "edge", "double", {"length", "mean_diameter", "tortuosity"});
  declare(text, "edge", "long", {"label"});
  declare(text, "edge", "string", {"name", "points", "radii", "min_diameters", "max_diameters"});
  text += "<graph edgedefault=\"undirected\">\n";
  append_data(text, "space", "LPS");
  append_data(text, "units", name(graph.units));
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    text += fmt::format("<node id=\"{}\">\n", id);
    append_data(text, "kind", name(graph.nodes[id].kind));
    for (int axis = 0; axis < 3; ++axis)
      append_number(text, std::array{"x", "y", "z"}.at(axis), graph.nodes[id].position[axis]);
    text += "</node>\n";
  }
  for (std::size_t id = 0; id < graph.branches.size(); ++id) append_edge(text, graph, id);
  text += "</graph>\n</graphml>\n";
  write_text(text, path);
}

}  // namespace tubula
