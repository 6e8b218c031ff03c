#include "tubula/anatomy/trees/contacts.hpp"

#include <algorithm>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

double radius_at_node(const Graph& graph, int arm) {
  const std::vector<double>& radii = graph.branches[arm / 2].radii;
  return arm % 2 == 0 ? radii.front() : radii.back();
}

/// The median over a stretch that starts `from` the node, or over the far half of a shorter branch.
double radius_beyond(const Graph& graph, int arm, double from) {
  constexpr Index kStretch = 10;
  const Branch& branch = graph.branches[arm / 2];
  const Index count = std::ssize(branch.radii);
  const double step = branch.mean_step();
  const Index first =
      step * static_cast<double>(count) > 2 * from ? static_cast<Index>(from / step) : count / 2;
  std::vector<float> radii;
  for (Index i = first; i < std::min(first + kStretch, count); ++i)
    radii.push_back(static_cast<float>(branch.radii[arm % 2 == 0 ? i : count - 1 - i]));
  return std::max<double>(quantile(radii, 0.5), 1e-9);
}

}  // namespace

Contacts::Contacts(const Graph& graph, const TreeEvidence& evidence)
    : is_bridge(graph.branches.size()), places({}, 0) {
  const Meetings nodes = meetings_at_nodes(graph);
  const int arms = 2 * static_cast<int>(graph.branches.size());
  std::vector<bool> has_root(graph.branches.size());
  for (const TreeRoot& root : evidence.roots)
    has_root[root_arms.emplace_back(arm_at(graph, nodes, root.place)) / 2] = true;

  std::vector<double> widths(nodes.count());
  for (int arm = 0; arm < arms; ++arm) {
    double& width = widths[nodes.place_of(arm)];
    width = std::max(width, radius_at_node(graph, arm));
  }
  std::vector<int> degrees = graph.degrees();
  std::vector<std::pair<double, int>> short_ones;
  for (int id = 0; id < arms / 2; ++id) {
    const Branch& branch = graph.branches[id];
    const auto [a, b] = branch.nodes;
    const double room = widths[a] + widths[b] + 2 * branch.mean_step();
    if (!has_root[id] && degrees[a] > 2 && degrees[b] > 2 && branch.length() < room)
      short_ones.emplace_back(branch.length() / room, id);
  }
  std::ranges::sort(short_ones);
  DisjointSets clusters(graph.nodes.size());
  for (const auto& [shortness, id] : short_ones) {
    const int a = clusters.find(nodes.place_of(2 * id));
    const int b = clusters.find(nodes.place_of(2 * id + 1));
    const int degree = degrees[a] + degrees[b] - 2;
    if (a == b || degree > kMostArms) continue;
    clusters.join(a, b);
    degrees[clusters.find(a)] = degree;
    is_bridge[id] = true;
  }

  for (int node = 0; node < nodes.count(); ++node) place_of_node.push_back(clusters.find(node));
  std::vector<int> place_of_arm;
  for (int arm = 0; arm < arms; ++arm) {
    const int node = nodes.place_of(arm);
    place_of_arm.push_back(is_bridge[arm / 2] ? nodes.count() : place_of_node[node]);
    const double clear = nodes.at(node).size() > 2 ? widths[node] : 0;
    radii.push_back(radius_beyond(graph, arm, clear));
    const double reach = clear + 2 * radii.back() + 4 * graph.branches[arm / 2].mean_step();
    directions.push_back(normalized(point_along(graph, arm, reach) - graph.nodes[node].position));
  }
  places = Meetings(std::move(place_of_arm), nodes.count() + 1);
}

}  // namespace tubula
