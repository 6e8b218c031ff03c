#include <pugixml.hpp>
#include <sstream>

#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/text.hpp"

namespace tubula {
namespace {

pugi::xml_node add_element(pugi::xml_node parent, const char* tag,
                           const std::vector<std::pair<const char*, std::string>>& attributes) {
  pugi::xml_node element = parent.append_child(tag);
  for (const auto& [key, value] : attributes) element.append_attribute(key) = value.c_str();
  return element;
}

void add_data(pugi::xml_node owner, const char* key, const std::string& value) {
  add_element(owner, "data", {{"key", key}}).text() = on_one_line(value).c_str();
}

void add_edge(pugi::xml_node parent, const Graph& graph, std::size_t id) {
  const Branch& branch = graph.branches[id];
  const std::string source = std::to_string(branch.nodes[0]);
  const pugi::xml_node edge = add_element(
      parent, "edge",
      {{"id", std::to_string(id)}, {"source", source}, {"target", std::to_string(branch.nodes[1])}});
  add_data(edge, "branch_id", std::to_string(id));
  // Readers of an undirected graph forget which node was the source.
  add_data(edge, "first_node", source);
  add_data(edge, "length", decimal(branch.length()));
  add_data(edge, "mean_diameter", decimal(branch.mean_diameter()));
  if (const auto tortuosity = branch.tortuosity()) add_data(edge, "tortuosity", decimal(*tortuosity));
  if (branch.label) add_data(edge, "label", std::to_string(*branch.label));
  if (!branch.name.empty()) add_data(edge, "name", branch.name);
  // GraphML has no lists, so these are JSON.
  add_data(edge, "points", json_points(branch.points, graph.dimension));
  add_data(edge, "radii", json_numbers(branch.radii));
  if (branch.min_diameters.empty()) return;
  add_data(edge, "min_diameters", json_numbers(branch.min_diameters));
  add_data(edge, "max_diameters", json_numbers(branch.max_diameters));
}

}  // namespace

void write_graphml(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  pugi::xml_document document;
  const pugi::xml_node root =
      add_element(document, "graphml", {{"xmlns", "http://graphml.graphdrawing.org/xmlns"}});
  const auto declare = [&](const char* owner, const char* type, std::initializer_list<const char*> keys) {
    for (const char* key : keys)
      add_element(root, "key", {{"id", key}, {"for", owner}, {"attr.name", key}, {"attr.type", type}});
  };
  declare("graph", "string", {"space", "units"});
  declare("node", "string", {"kind"});
  declare("node", "double", {"x", "y", "z"});
  declare("edge", "int", {"branch_id", "first_node"});
  declare("edge", "double", {"length", "mean_diameter", "tortuosity"});
  declare("edge", "long", {"label"});
  declare("edge", "string", {"name", "points", "radii", "min_diameters", "max_diameters"});
  const pugi::xml_node whole = add_element(root, "graph", {{"edgedefault", "undirected"}});
  add_data(whole, "space", "LPS");
  add_data(whole, "units", std::string(name(graph.units)));
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    const pugi::xml_node node = add_element(whole, "node", {{"id", std::to_string(id)}});
    add_data(node, "kind", std::string(name(graph.nodes[id].kind)));
    for (int axis = 0; axis < 3; ++axis)
      add_data(node, std::array{"x", "y", "z"}.at(axis), decimal(graph.nodes[id].position[axis]));
  }
  for (std::size_t id = 0; id < graph.branches.size(); ++id) add_edge(whole, graph, id);
  std::ostringstream text;
  document.save(text, " ");
  write_text(text.view(), path);
}

}  // namespace tubula
