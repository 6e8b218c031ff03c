#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <unordered_set>
#include <utility>
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/pruner.hpp"

namespace tubula {

constexpr struct PinholeParameters {
  float max_neck_voxels = 1.5F;  ///< Voxel steps bridge a crotch no more thickly.
  float detour_walls = 4;        ///< The way round by the fork, in sums of the two radii.
} kPinhole;

bool Pruner::open_loops(Changes& changes,
                        const std::function<std::optional<Shortcut>(const NodeEnds&, int)>& as_shortcut) {
  const std::vector<int> changed = changes.paths(network_);
  if (changed.empty()) return false;
  const NodeEnds& ends = ends_at_nodes();
  const std::vector<Path>& paths = network_.paths;
  // Detours are short, so few paths are ever measured. Threads that both measure one find the same.
  std::vector<std::atomic<float>> lengths(paths.size());
  std::vector<std::atomic<float>> radii(paths.size());
  const auto remembered = [](std::atomic<float>& value, const Path& path, float (Path::*measure)() const) {
    if (value.load(std::memory_order_relaxed) == 0) value.store((path.*measure)(), std::memory_order_relaxed);
    return value.load(std::memory_order_relaxed);
  };
  std::vector<bool> marked(paths.size());

  const auto has_detour = [&](const Shortcut& shortcut) {
    using Visit = std::pair<float, int>;
    std::priority_queue<Visit, std::vector<Visit>, std::greater<>> queue;
    std::unordered_set<int> seen;
    const std::array<int, 2>& nodes = paths[shortcut.path].nodes;
    for (queue.emplace(0, nodes[0]); !queue.empty() && queue.top().first <= shortcut.longest_detour;) {
      const auto [travelled, node] = queue.top();
      queue.pop();
      if (node == nodes[1]) return true;
      if (!seen.insert(node).second) continue;
      for (const auto& [path, side] : ends[node]) {
        if (path == shortcut.path || marked[path]) continue;
        const int next = paths[path].nodes[1 - side];
        if (ends[next].size() > 1 &&
            remembered(radii[path], paths[path], &Path::median_radius) >= shortcut.least_radius)
          queue.emplace(travelled + remembered(lengths[path], paths[path], &Path::length), next);
      }
    }
    return false;
  };

  // Removals give no path a detour, so all threads can first rule out those that have none.
  std::vector<std::optional<Shortcut>> found(paths.size());
  for_each_of(context_, changed, [&](int id) {
    if (ends[paths[id].nodes[0]].size() == 1 || ends[paths[id].nodes[1]].size() == 1) return;
    if (const auto shortcut = as_shortcut(ends, id); shortcut && has_detour(*shortcut)) found[id] = shortcut;
  });
  std::erase_if(found, std::logical_not());
  std::ranges::stable_sort(found, {}, [](const std::optional<Shortcut>& shortcut) { return shortcut->rank; });
  for (const std::optional<Shortcut>& shortcut : found) marked[shortcut->path] = has_detour(*shortcut);
  return network_.remove(context_, marked);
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

bool Pruner::open_pinholes() {
  const auto voxel = static_cast<float>(network_.geometry.coarsest_spacing());
  return open_loops(changes_.pinholes, [&](const NodeEnds&, int id) -> std::optional<Shortcut> {
    const Path& path = network_.paths[id];
    const float neck = std::ranges::min(path.samples, {}, [](const Sample& sample) {
                         return sample.lumen.radius;
                       }).lumen.radius;
    const float walls = path.from(0).lumen.radius + path.from(1).lumen.radius;
    if (neck < kPinhole.max_neck_voxels * voxel && path.length() < walls + 2 * voxel)
      return Shortcut{neck / walls, id, kPinhole.detour_walls * walls + 2 * voxel};
    return std::nullopt;
  });
}

}  // namespace tubula
