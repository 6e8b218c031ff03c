#include "tubula/anatomy/retina/web.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "tubula/core/tube_segment.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula::retina {
namespace {

/// Lengths are in the pixels of profiles.hpp.
constexpr struct {
  double longest = 26;
  double heading = 9;         // The stretch before an end that gives its direction.
  double length_cost = 0.12;  // For each pixel outside the vessels.
  double turn_cost = 5;       // For a right angle.
  double facing_gain = 1;     // Of landing at another end.
  double greatest_cost = 5;
  double snap = 5;  // A bridge that lands this near to a node goes to it.
} kBridge;

struct Landing {
  int arm = 0;  ///< Of the free end.
  int branch = 0;
  int point = 0;
  double cost = 0;
};

/// The cheapest way on from each free end.
std::vector<Landing> find_landings(const Graph& graph, double pixel) {
  const std::vector<TubeSegment> segments = segments_of(graph);
  if (segments.empty()) return {};
  const SegmentIndex index(segments);
  std::vector<std::pair<int, int>> starts;
  for (int id = 0; id < std::ssize(graph.branches); ++id) {
    for (int i = 0; i + 1 < std::ssize(graph.branches[id].points); ++i) starts.emplace_back(id, i);
  }
  const std::vector<int> degrees = graph.degrees();
  std::vector<Landing> landings;
  for (int arm = 0; arm < 2 * std::ssize(graph.branches); ++arm) {
    if (degrees[node_of_arm(graph, arm)] != 1) continue;
    const Vec3 tip = graph.nodes[node_of_arm(graph, arm)].position;
    const Vec3 heading = normalized(tip - point_along(graph, arm, kBridge.heading * pixel));
    Landing best{.arm = -1, .cost = kBridge.greatest_cost};
    for (const Index segment : index.with_middle_within(tip, kBridge.longest * pixel)) {
      const auto [id, first] = starts[segment];
      const Branch& branch = graph.branches[id];
      const int last = static_cast<int>(branch.points.size()) - 1;
      for (int i = first; i <= first + 1 && id != arm / 2; ++i) {
        const Vec3 gap = branch.points[i] - tip;
        const bool is_end = i % last == 0 && degrees[branch.nodes[i / last]] == 1;
        const double cost = kBridge.length_cost * std::max(norm(gap) - branch.radii[i], 0.0) / pixel +
                            kBridge.turn_cost * (1 - dot(normalized(gap), heading)) -
                            (is_end ? kBridge.facing_gain : 0);
        if (cost < best.cost && norm(gap) > 0) best = {arm, id, i, cost};
      }
    }
    if (best.arm >= 0) landings.push_back(best);
  }
  return landings;
}

Branch bridge_from(const Graph& graph, int arm, Index node, const Vec3& goal) {
  const Branch& twig = graph.branches[arm / 2];
  const Vec3 tip = arm % 2 == 0 ? twig.points.front() : twig.points.back();
  const double step = twig.length() / static_cast<double>(twig.points.size() - 1);
  const int steps = static_cast<int>(std::clamp(distance(tip, goal) / (step + 1e-12) + 0.5, 1.0, 100.0));
  Branch bridge{.nodes = {node_of_arm(graph, arm), node}};
  for (int i = 0; i < steps; ++i)
    bridge.points.push_back(tip + (goal - tip) * (static_cast<double>(i) / steps));
  bridge.points.push_back(goal);
  for (const auto profile : Branch::kProfiles) {
    const std::vector<double>& values = twig.*profile;
    if (!values.empty()) (bridge.*profile).assign(steps + 1, arm % 2 == 0 ? values.front() : values.back());
  }
  std::ranges::fill(bridge.confidences, 0);
  return bridge;
}

/// Where two vessels overlap, each gets the width that it has before and after.
Branch one_of_two(const Web& web, const Meetings& meetings, const std::vector<Carried>& carried, int link,
                  int kind) {
  Branch branch = web.links.branches[link];
  double diameters = 0;
  double length = 0;
  for (const Index node : branch.nodes) {
    for (const int arm : meetings.at(node)) {
      if (!carried[arm / 2][kind] || carried[arm / 2][1 - kind]) continue;
      const Branch& next = web.links.branches[arm / 2];
      diameters += next.length() * next.mean_diameter();
      length += next.length();
    }
  }
  const double share = length > 0 ? std::min(diameters / length / branch.mean_diameter(), 1.0) : 1;
  for (const auto profile : Branch::kProfiles) {
    for (double& value : branch.*profile) value *= profile == &Branch::confidences ? 0 : share;
  }
  return branch;
}

/// Joins the branches that meet in pairs, and leaves only the nodes that are used.
Graph joined(const Graph& pieces) {
  std::vector<bool> passed;
  for (const int degree : pieces.degrees()) passed.push_back(degree == 2);
  Graph graph = chain_through(pieces, passed).graph;
  const std::vector<int> degrees = graph.degrees();
  std::vector<Index> numbers;
  std::vector<Node> nodes;
  for (std::size_t id = 0; id < degrees.size(); ++id) {
    numbers.push_back(std::ssize(nodes));
    if (degrees[id] == 0) continue;
    const NodeKind kind = degrees[id] == 1 ? NodeKind::end : passed[id] ? NodeKind::loop : NodeKind::junction;
    nodes.push_back({kind, graph.nodes[id].position});
  }
  graph.nodes = std::move(nodes);
  for (Branch& branch : graph.branches) branch.nodes = {numbers[branch.nodes[0]], numbers[branch.nodes[1]]};
  return graph;
}

}  // namespace

Web web_of(const Graph& graph, double pixel) {
  Web web{{graph.dimension, graph.units, graph.nodes}};
  std::vector<std::map<int, Index>> cuts;
  for (const Branch& branch : graph.branches)
    cuts.push_back({{0, branch.nodes[0]}, {static_cast<int>(branch.points.size()) - 1, branch.nodes[1]}});
  std::map<std::pair<Index, Index>, std::pair<Branch, double>> bridges;
  for (const Landing& landing : find_landings(graph, pixel)) {
    const Vec3 place = graph.branches[landing.branch].points[landing.point];
    const auto apart = [&](const auto& cut) { return distance(web.links.nodes[cut.second].position, place); };
    const auto nearest = std::ranges::min_element(cuts[landing.branch], {}, apart);
    Index node = nearest->second;
    if (apart(*nearest) > kBridge.snap * pixel) {
      node = cuts[landing.branch][landing.point] = std::ssize(web.links.nodes);
      web.links.nodes.push_back({NodeKind::border, place});
    }
    const Index tip = node_of_arm(graph, landing.arm);
    if (node == node_of_arm(graph, landing.arm ^ 1)) continue;
    bridges.try_emplace(std::minmax(tip, node),
                        bridge_from(graph, landing.arm, node, web.links.nodes[node].position), landing.cost);
  }
  for (int id = 0; id < std::ssize(graph.branches); ++id) {
    for (auto from = cuts[id].begin(), to = std::next(from); to != cuts[id].end(); ++from, ++to) {
      web.links.branches.push_back(
          part_of(graph.branches[id], from->first, to->first, {from->second, to->second}));
      web.origins.push_back({id, from->first, to->first});
    }
  }
  for (auto& entry : bridges) {
    web.links.branches.push_back(std::move(entry.second.first));
    web.origins.push_back({.cost = entry.second.second});
  }
  return web;
}

Graph trees_of(const Web& web, const std::vector<Carried>& carried) {
  const Meetings meetings = meetings_at_nodes(web.links);
  // Each node has a twin, for the veins.
  Graph pieces{web.links.dimension, web.links.units, web.links.nodes};
  pieces.nodes.insert(pieces.nodes.end(), web.links.nodes.begin(), web.links.nodes.end());
  const auto node_for = [&](Index node, int kind) {
    std::array<int, 2> counts{};
    for (const int arm : meetings.at(node)) {
      for (const int each : {0, 1}) counts[each] += carried[arm / 2][each] ? 1 : 0;
    }
    const bool is_crossing = meetings.at(node).size() > 3 && counts == std::array{2, 2};
    return kind == 0 || is_crossing ? node : node + meetings.count();
  };
  for (int link = 0; link < std::ssize(carried); ++link) {
    const bool overlaps = carried[link][0] && carried[link][1];
    const Index crossing = std::ssize(pieces.nodes);
    for (const int kind : {0, 1}) {
      if (!carried[link][kind]) continue;
      Branch branch = overlaps ? one_of_two(web, meetings, carried, link, kind) : web.links.branches[link];
      branch.nodes = {node_for(branch.nodes[0], kind), node_for(branch.nodes[1], kind)};
      branch.label = kind == 0 ? kArtery : kVein;
      branch.name = kind == 0 ? kArteryName : kVeinName;
      if (!overlaps) {
        pieces.branches.push_back(std::move(branch));
        continue;
      }
      const int last = static_cast<int>(branch.points.size()) - 1;
      if (kind == 0) pieces.nodes.push_back({NodeKind::junction, branch.points[last / 2]});
      pieces.branches.push_back(part_of(branch, 0, last / 2, {branch.nodes[0], crossing}));
      pieces.branches.push_back(part_of(branch, last / 2, last, {crossing, branch.nodes[1]}));
    }
  }
  return joined(pieces);
}

}  // namespace tubula::retina
