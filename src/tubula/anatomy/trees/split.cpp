#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "tubula/anatomy/trees/contacts.hpp"

namespace tubula {
namespace {

using TreeLabel = std::optional<Index>;

/// Those bridges of one place that lie between the nodes at which a tree comes and goes.
std::vector<Index> bridges_between(const Graph& graph, std::vector<Index> bridges,
                                   const std::set<Index>& used) {
  for (std::size_t before = 0; before != bridges.size();) {
    before = bridges.size();
    std::map<Index, int> degrees;
    for (const Index id : bridges) {
      for (const Index node : graph.branches[id].nodes) ++degrees[node];
    }
    std::erase_if(bridges, [&](Index id) {
      return std::ranges::any_of(graph.branches[id].nodes,
                                 [&](Index node) { return degrees[node] == 1 && !used.contains(node); });
    });
  }
  return bridges;
}

}  // namespace

void split_trees(Graph& graph, const TreeEvidence& evidence) {
  if (graph.branches.empty()) return;
  const Contacts contacts(graph, evidence);
  const std::vector<TreeLabel> labels = follow_trees(graph, evidence, contacts);
  Graph parted{graph.dimension, graph.units};
  std::map<std::pair<Index, TreeLabel>, Index> copies;
  const auto add = [&](Index id, const TreeLabel& label) {
    Branch& branch = parted.branches.emplace_back(graph.branches[id]);
    branch.label = label;
    branch.name.clear();
    for (Index& node : branch.nodes) {
      const auto [copy, is_new] = copies.try_emplace({node, label}, std::ssize(parted.nodes));
      if (is_new) parted.nodes.push_back(graph.nodes[node]);
      node = copy->second;
    }
  };
  std::map<int, std::vector<Index>> bridges;
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    if (contacts.is_bridge[id]) {
      bridges[contacts.place_of_node[graph.branches[id].nodes[0]]].push_back(id);
    } else {
      add(id, labels[id]);
    }
  }
  for (const auto& [place, own] : bridges) {
    std::map<TreeLabel, std::set<Index>> used;
    for (const int arm : contacts.places.at(place)) used[labels[arm / 2]].insert(node_of_arm(graph, arm));
    for (const auto& [label, nodes] : used) {
      for (const Index id : bridges_between(graph, own, nodes)) add(id, label);
    }
  }
  parted = chain_through(parted, std::vector<bool>(parted.nodes.size(), true)).graph;
  renumber_nodes(parted);
  graph.nodes = std::move(parted.nodes);
  graph.branches = std::move(parted.branches);
}

}  // namespace tubula
