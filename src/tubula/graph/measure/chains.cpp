
#include <algorithm>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

/// The point at a seam is in both branches, and becomes the mean of the two.
template <class T>
std::vector<T> along_chain(const Graph& graph, const Chain& chain, std::vector<T> Branch::*member) {
  std::vector<T> all;
  for (const int arm : chain) {
    const std::vector<T>& values = graph.branches[arm / 2].*member;
    if (values.empty()) return {};
    const auto value = [&](std::size_t i) { return values[arm % 2 == 0 ? i : values.size() - 1 - i]; };
    const std::size_t shared = all.empty() ? 0 : 1;
    if (shared > 0) all.back() = (all.back() + value(0)) / 2.0;
    for (std::size_t i = shared; i < values.size(); ++i) all.push_back(value(i));
  }
  return all;
}

Branch branch_of_chain(const Graph& graph, const Chain& chain) {
  const Branch& first = graph.branches[chain.front() / 2];
  Branch branch = first.namesake({node_of_arm(graph, chain.front()), node_of_arm(graph, chain.back() ^ 1)});
  branch.points = along_chain(graph, chain, &Branch::points);
  for (const auto profile : Branch::kProfiles) branch.*profile = along_chain(graph, chain, profile);
  return branch;
}

}  // namespace

Vec3 point_along(const Graph& graph, int arm, double reach) {
  const std::vector<Vec3>& points = graph.branches[arm / 2].points;
  const auto at = [&](std::size_t steps) { return points[arm % 2 == 0 ? steps : points.size() - 1 - steps]; };
  std::size_t steps = 0;
  while (steps + 1 < points.size() && distance(at(steps), at(0)) < reach) ++steps;
  return at(steps);
}

Branch part_of(const Branch& branch, int first, int last, const std::array<Index, 2>& nodes) {
  const auto part = [&](const auto& values) {
    return std::vector(values.begin() + first, values.begin() + last + 1);
  };
  Branch piece = branch.namesake(nodes);
  piece.points = part(branch.points);
  for (const auto profile : Branch::kProfiles) {
    if (!(branch.*profile).empty()) piece.*profile = part(branch.*profile);
  }
  return piece;
}

Chained chain_through(const Graph& graph, const std::vector<bool>& passed) {
  const Meetings nodes = meetings_at_nodes(graph);
  const auto across = [&](int arm) {
    const std::span<const int> here = nodes.at(nodes.place_of(arm));
    return passed[nodes.place_of(arm)] && here.size() == 2 ? here[0] + here[1] - arm : -1;
  };
  Chained result{{graph.dimension, graph.units, graph.nodes}};
  result.graph.retina = graph.retina;
  std::vector<bool> taken(graph.branches.size());
  for (int id = 0; id < std::ssize(graph.branches); ++id) {
    if (taken[id]) continue;
    int arm = 2 * id;
    while (across(arm) >= 0) {
      arm = across(arm) ^ 1;
      if (arm == 2 * id) break;
    }
    Chain& chain = result.chains.emplace_back();
    for (; arm >= 0 && !taken[arm / 2]; arm = across(arm ^ 1)) {
      taken[arm / 2] = true;
      chain.push_back(arm);
    }
    result.graph.branches.push_back(branch_of_chain(graph, chain));
  }
  return result;
}

void cut_branch(Graph& graph, Index id, int point) {
  const Branch whole = graph.branches[id];
  const Index node = std::ssize(graph.nodes);
  graph.nodes.push_back({NodeKind::border, whole.points[point]});
  graph.branches[id] = part_of(whole, 0, point, {whole.nodes[0], node});
  graph.branches.push_back(
      part_of(whole, point, static_cast<int>(whole.points.size()) - 1, {node, whole.nodes[1]}));
}

void renumber_nodes(Graph& graph) {
  const Meetings meetings = meetings_at_nodes(graph);
  std::vector<Node> nodes;
  for (Index node = 0; node < meetings.count(); ++node) {
    const std::span<const int> here = meetings.at(node);
    if (here.empty()) continue;
    for (const int arm : here) graph.branches[arm / 2].nodes[arm % 2] = std::ssize(nodes);
    const NodeKind kind = here.size() == 1             ? NodeKind::end
                          : here.size() > 2            ? NodeKind::junction
                          : here[0] / 2 == here[1] / 2 ? NodeKind::loop
                                                       : NodeKind::border;
    nodes.push_back({kind, graph.nodes[node].position});
  }
  graph.nodes = std::move(nodes);
}

std::vector<bool> borders_between(const Graph& graph, const std::vector<Vec3>& roots) {
  std::vector<bool> borders(graph.nodes.size());
  for (std::size_t id = 0; id < borders.size(); ++id) {
    const Node& node = graph.nodes[id];
    borders[id] = node.kind == NodeKind::border && std::ranges::count(roots, node.position) == 0 &&
                  !is_at_disc(graph, node.position);
  }
  return borders;
}

}  // namespace tubula
