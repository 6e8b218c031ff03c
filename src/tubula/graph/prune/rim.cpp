#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct OrganBorderParameters {
  double depth_mm = 3;        ///< A mask that is drawn too wide takes in this much,
  double depth_voxels = 1.3;  ///< or a thick slice.
  float max_bridge_mm = 60;   ///< The hepatic veins meet along the border within this.
} kBorder;

std::vector<bool> runs_in_rim(const Context& context, const Image& depth, const Network& network) {
  const std::vector<float> depths =
      sample_values(context, {depth}, sample_positions(context, network, path_starts(network)));
  const double rim = std::max(kBorder.depth_mm, kBorder.depth_voxels * network.geometry.coarsest_spacing());
  std::vector<bool> shallow;
  auto first = depths.begin();
  for (const Path& path : network.paths) {
    const auto count = std::count_if(first, first + path.size(), [&](float value) { return value < rim; });
    shallow.push_back(10 * count > 7 * Index{path.size()});
    first += path.size();
  }
  return shallow;
}

/// A node's shortest way through the rim to a deeper path.
struct Route {
  float length = INFINITY;
  int goal = -1;
  int first_path = -1;
  int next_node = -1;
};

std::vector<Route> routes_inward(const Network& network, const std::vector<bool>& shallow) {
  std::vector<Route> routes(network.node_count);
  for (std::size_t i = 0; i < shallow.size(); ++i) {
    if (shallow[i]) continue;
    for (const int node : network.paths[i].nodes) routes[node] = {0, node};
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < std::ssize(shallow); ++i) {
      if (!shallow[i]) continue;
      const Path& path = network.paths[i];
      for (const int side : {0, 1}) {
        const int next = path.nodes[1 - side];
        const float length = routes[next].length + path.length();
        if (length >= std::min(routes[path.nodes[side]].length, kBorder.max_bridge_mm)) continue;
        routes[path.nodes[side]] = {length, routes[next].goal, i, next};
        changed = true;
      }
    }
  }
  return routes;
}

}  // namespace

void drop_paths_along_border(const Context& context, const Image& depth, Network& network) {
  const std::vector<bool> shallow = runs_in_rim(context, depth, network);
  const std::vector<Route> routes = routes_inward(network, shallow);
  DisjointSets trees(network.node_count);
  for (std::size_t i = 0; i < shallow.size(); ++i) {
    if (!shallow[i]) trees.join(network.paths[i].nodes[0], network.paths[i].nodes[1]);
  }
  std::vector<bool> marked = shallow;
  for (std::size_t i = 0; i < shallow.size(); ++i) {
    const auto [a, b] = network.paths[i].nodes;
    if (!shallow[i] ||
        routes[a].length + network.paths[i].length() + routes[b].length > kBorder.max_bridge_mm)
      continue;
    if (trees.find(routes[a].goal) == trees.find(routes[b].goal)) continue;
    trees.join(routes[a].goal, routes[b].goal);
    marked[i] = false;
    for (int node : {a, b}) {
      for (; routes[node].first_path >= 0; node = routes[node].next_node)
        marked[routes[node].first_path] = false;
    }
  }
  network.remove(context, marked);
}

}  // namespace tubula
