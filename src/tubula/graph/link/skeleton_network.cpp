#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "tubula/compute/grid.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/filters/regions/adjacency.hpp"

namespace tubula {
namespace {

class Linker {
 public:
  Linker(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
         const std::vector<float>& radii)
      : grid_{nullptr, geometry.size},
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
    network_.rebuild(std::vector<bool>(network_.paths.size()));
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
      Path path{.samples = {node_samples_[node_of_[start]]}};
      for (int previous = start; node_of_[current] == kNoNode;) {
        walked_[current] = true;
        path.samples.push_back(sample_at(current));
        const std::span<const int> both = adjacency_.of(current);
        previous = std::exchange(current, both[0] == previous ? both[1] : both[0]);
      }
      path.nodes = {node_of_[start], node_of_[current]};
      path.samples.push_back(node_samples_[node_of_[current]]);
      // A lone voxel that touches one cluster twice is a part of it, and no loop.
      if (!path.is_ring() || path.size() > 3) network_.paths.push_back(std::move(path));
    }
  }

  Grid<void*> grid_;
  const std::vector<Index>& voxels_;
  const std::vector<float>& radii_;
  Adjacency adjacency_;
  std::vector<int> node_of_;
  std::vector<bool> walked_;
  std::vector<Sample> node_samples_;
  Network network_;
};

}  // namespace

Network link_skeleton(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii) {
  return Linker(context, geometry, voxels, radii).link();
}

}  // namespace tubula
