#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "tubula/compute/grid.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/filters/regions/adjacency.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

class Linker {
 public:
  Linker(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
         const std::vector<float>& radii)
      : context_(context),
        grid_{nullptr, geometry.size},
        voxels_(voxels),
        radii_(radii),
        adjacency_(context, geometry.size, voxels),
        node_of_(voxels.size(), kNoNode),
        walked_(voxels.size()),
        network_{.geometry = geometry} {}

  Network link() && {
    const int count = static_cast<int>(voxels_.size());
    make_nodes(count);
    for (int voxel = 0; voxel < count; ++voxel) {
      if (node_of_[voxel] != kNoNode) walk_from(voxel);
    }
    for (int voxel = 0; voxel < count; ++voxel) {
      if (node_of_[voxel] != kNoNode || walked_[voxel]) continue;
      node_of_[voxel] = network_.node_count++;
      node_samples_.push_back(sample_at(voxel));
      walk_from(voxel);
    }
    for_each_path(context_, network_, [&](Index id) { fill_in(id); });
    network_.rebuild(context_);
    return std::move(network_);
  }

 private:
  static constexpr int kNoNode = -1;

  /// A mask that fills its image has no edge to be distant from.
  float radius_at(int voxel) const {
    return std::isfinite(radii_[voxel]) ? radii_[voxel] : static_cast<float>(breadth(network_.geometry) / 2);
  }

  Sample sample_at(int voxel) const {
    const Vec3 position = grid_.voxel(voxels_[voxel]).as<double>() * network_.geometry.spacing;
    return {.position = position.as<float>(),
            .lumen = {.radius = radius_at(voxel), .longest_ray = radius_at(voxel)}};
  }

  void make_nodes(int count) {
    const auto is_junction = [&](int voxel) { return adjacency_.of(voxel).size() > 2; };
    // In a porous mass, the junction voxels all touch.
    constexpr int kLargestCluster = 16;
    DisjointSets clusters(count);
    std::vector<int> sizes(count, 1);
    for (int voxel = 0; voxel < count; ++voxel) {
      if (!is_junction(voxel)) continue;
      for (const int other : adjacency_.of(voxel)) {
        const int a = clusters.find(voxel);
        const int b = clusters.find(other);
        if (a == b || !is_junction(other) || sizes[a] + sizes[b] > kLargestCluster) continue;
        clusters.join(a, b);
        sizes[std::min(a, b)] = sizes[a] + sizes[b];
      }
    }
    std::vector<float> members;
    for (int voxel = 0; voxel < count; ++voxel) {
      if (adjacency_.of(voxel).size() == 2) continue;
      const int first = clusters.find(voxel);
      if (first == voxel) {
        node_of_[voxel] = network_.node_count++;
        node_samples_.push_back(sample_at(voxel));
        members.push_back(1);
        continue;
      }
      const int node = node_of_[voxel] = node_of_[first];
      Sample& mean = node_samples_[node];
      mean.position += (sample_at(voxel).position - mean.position) / ++members[node];
      mean.lumen.radius = mean.lumen.longest_ray = std::max(mean.lumen.radius, radius_at(voxel));
    }
  }

  void walk_from(int start) {
    for (int current : adjacency_.of(start)) {
      // Two nodes that touch are linked once, from the one with the lower number.
      if (walked_[current] || (node_of_[current] != kNoNode && node_of_[current] <= node_of_[start]))
        continue;

      for (int previous = start; node_of_[current] == kNoNode;) {
        walked_[current] = true;
        walk_.push_back(current);
        const std::span<const int> both = adjacency_.of(current);
        previous = std::exchange(current, both[0] == previous ? both[1] : both[0]);
      }
      // A lone voxel that touches one cluster twice is a part of it, and no loop.
      if (node_of_[start] == node_of_[current] && walk_.size() < path_starts_.back() + 2) {
        walk_.resize(path_starts_.back());
        continue;
      }
      network_.paths.push_back({.nodes = {node_of_[start], node_of_[current]}});
      path_starts_.push_back(walk_.size());
    }
  }

  void fill_in(Index id) {
    Path& path = network_.paths[id];
    path.samples.reserve(path_starts_[id + 1] - path_starts_[id] + 2);
    path.samples.push_back(node_samples_[path.nodes[0]]);
    for (std::size_t i = path_starts_[id]; i < path_starts_[id + 1]; ++i)
      path.samples.push_back(sample_at(walk_[i]));
    path.samples.push_back(node_samples_[path.nodes[1]]);
  }

  const Context& context_;
  Grid<void*> grid_;
  const std::vector<Index>& voxels_;
  const std::vector<float>& radii_;
  Adjacency adjacency_;
  std::vector<int> node_of_;
  std::vector<bool> walked_;
  std::vector<Sample> node_samples_;
  std::vector<int> walk_;  ///< The voxels between the nodes, path by path.
  std::vector<std::size_t> path_starts_{0};
  Network network_;
};

}  // namespace

Network link_skeleton(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii) {
  return Linker(context, geometry, voxels, radii).link();
}

}  // namespace tubula
