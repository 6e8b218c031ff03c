#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <unordered_set>
#include <utility>

namespace tubula {

constexpr struct PinholeParameters {
  float max_neck_voxels = 1.5F;  ///< Voxel steps bridge a crotch no more thickly.
  float detour_walls = 4;        ///< The way round by the fork, in sums of the two radii.
} kPinhole;

bool open_loops(Network& network, std::vector<Shortcut> shortcuts) {
  const auto ends = network.ends_at_nodes();
  // Detours are short, so few paths are ever measured.
  std::vector<std::optional<std::pair<float, float>>> measured(network.paths.size());
  const auto length_and_radius = [&](int path) {
    if (!measured[path]) measured[path] = {network.paths[path].length(), network.paths[path].median_radius()};
    return *measured[path];
  };
  std::vector<bool> marked(network.paths.size());

  const auto has_detour = [&](const Shortcut& shortcut) {
    using Visit = std::pair<float, int>;
    std::priority_queue<Visit, std::vector<Visit>, std::greater<>> queue;
    std::unordered_set<int> seen;
    const std::array<int, 2>& nodes = network.paths[shortcut.path].nodes;
    for (queue.emplace(0, nodes[0]); !queue.empty() && queue.top().first <= shortcut.longest_detour;) {
      const auto [travelled, node] = queue.top();
      queue.pop();
      if (node == nodes[1]) return true;
      if (!seen.insert(node).second) continue;
      for (const auto& [path, side] : ends[node]) {
        if (path == shortcut.path || marked[path]) continue;
        const auto [length, radius] = length_and_radius(path);
        if (radius >= shortcut.least_radius)
          queue.emplace(travelled + length, network.paths[path].nodes[1 - side]);
      }
    }
    return false;
  };

  std::ranges::stable_sort(shortcuts, {}, &Shortcut::rank);
  for (const Shortcut& shortcut : shortcuts) marked[shortcut.path] = has_detour(shortcut);
  return network.remove(marked);
}

std::vector<bool> narrowest_of_loops(const Network& network, const std::vector<float>& widths) {
  std::vector<int> widest_first(widths.size());
  std::iota(widest_first.begin(), widest_first.end(), 0);
  std::ranges::stable_sort(widest_first, std::greater(), [&](int path) { return widths[path]; });
  DisjointSets pieces(network.node_count);
  std::vector<bool> closing(widths.size());
  for (const int path : widest_first) {
    const auto [a, b] = network.paths[path].nodes;
    closing[path] = pieces.find(a) == pieces.find(b);
    pieces.join(a, b);
  }
  return closing;
}

bool open_pinholes(Network& network) {
  const auto voxel = static_cast<float>(network.geometry.coarsest_spacing());
  std::vector<Shortcut> shortcuts;
  for (int i = 0; i < std::ssize(network.paths); ++i) {
    const Path& path = network.paths[i];
    const float neck = std::ranges::min(path.samples, {}, [](const Sample& sample) {
                         return sample.lumen.radius;
                       }).lumen.radius;
    const float walls = path.from(0).lumen.radius + path.from(1).lumen.radius;
    if (neck < kPinhole.max_neck_voxels * voxel && path.length() < walls + 2 * voxel)
      shortcuts.push_back({neck / walls, i, kPinhole.detour_walls * walls + 2 * voxel});
  }
  return open_loops(network, std::move(shortcuts));
}

}  // namespace tubula
