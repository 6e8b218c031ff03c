#include <algorithm>
#include <cmath>

#include <numeric>
#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/node_placement.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct CoreParameters {
  double radius_quantile = 0.3;      ///< Low, as samples inside a thicker neighbour show its radius.
  float overlap_radii = 0.3F;        ///< A neighbour's wall this near the axis spoils a section.
  float min_neighbour_ratio = 0.4F;  ///< A thinner neighbour takes up too few rays to matter.
} kCore;

/// A branch's own radius near a junction.
float own_radius(const Path& path, int side, int reach) {
  std::vector<float> radii;
  radii.reserve(std::min(reach, path.size()));
  for (int k = 0; k < std::min(reach, path.size()); ++k) {
    const Sample& sample = path.from(side, k);
    radii.push_back(sample.trusted ? sample.section.radius : sample.lumen.radius);
  }
  return quantile(std::move(radii), kCore.radius_quantile);
}

/// How many samples of `path` have a section of which `other`, leaving the same junction, hides too much.
int overlapped_samples(const Path& path, int side, float radius, const Path& other, int other_side,
                       float other_radius, float blur, float voxel) {
  const float apart = kCore.overlap_radii * radius + other_radius + blur;
  const int limit = static_cast<int>(3.0F * apart / voxel);
  int nearest = 0;
  int count = 0;
  for (; count < std::min(limit, path.size()); ++count) {
    const Vec3f& position = path.from(side, count).position;
    const auto gap = [&](int k) { return distance(position, other.from(other_side, k).position); };
    while (nearest + 1 < other.size() && gap(nearest + 1) <= gap(nearest)) ++nearest;
    // A branch that leads away reaches back no further than its own radius.
    if (gap(nearest) > std::min(apart, other_radius + blur + 2 * voxel * static_cast<float>(nearest))) break;
  }
  return count;
}

void skip_junction(const Network& network, Ends ends, float blur, std::vector<Core>& cores) {
  const float voxel = network.voxel();
  const std::vector<float> radii = own_radii(network, ends);
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const Path& path = network.paths[ends[i].path];
    int skipped = static_cast<int>(radii[i] / voxel / 2) + 1;
    for (std::size_t j = 0; j < ends.size(); ++j) {
      if (j == i || radii[j] < kCore.min_neighbour_ratio * radii[i]) continue;
      skipped =
          std::max(skipped, overlapped_samples(path, ends[i].side, radii[i], network.paths[ends[j].path],
                                               ends[j].side, radii[j], blur, voxel));
    }
    cores[ends[i].path].skipped[ends[i].side] = skipped;
  }
}

/// Skeletons wander inside a cap, so the core starts where the sections look along the vessel again.
int cap_samples(const Path& path, int side, float voxel) {
  if (path.from(side).side_branch != Sample::kNoSideBranch) return 0;
  const int radius_in_samples = static_cast<int>(std::ceil(path.median_radius() / voxel));
  const int skipped = std::min(radius_in_samples, path.size() / 4);
  for (int k = skipped; k < std::min(skipped + 2 * radius_in_samples + 4, path.size()); ++k) {
    if (path.from(side, k).trusted) return k;
  }
  return skipped;
}

}  // namespace

std::vector<float> own_radii(const Network& network, Ends ends) {
  const int radius_in_samples = static_cast<int>(std::ceil(network.radius_at(ends) / network.voxel()));
  std::vector<float> radii;
  radii.reserve(ends.size());
  for (const PathEnd& end : ends)
    radii.push_back(own_radius(network.paths[end.path], end.side, 5 * radius_in_samples + 5));
  return radii;
}

std::vector<Core> find_cores(const Context& context, const Network& network, const NodeEnds& ends,
                             const std::vector<int>& paths) {
  std::vector<bool> is_listed(network.node_count);
  std::vector<int> nodes;
  for (const int id : paths) {
    for (const int node : network.paths[id].nodes) {
      if (!is_listed[node]) nodes.push_back(node);
      is_listed[node] = true;
    }
  }
  std::vector<Core> cores(network.paths.size());
  for_each_of(context, nodes, [&](int node) {
    const PathEnd& first = ends[node].front();
    if (ends[node].size() == 1) {
      cores[first.path].skipped[first.side] =
          cap_samples(network.paths[first.path], first.side, network.voxel());
    } else if (ends[node].size() > 2) {
      skip_junction(network, ends[node], network.blur, cores);
    }
  });
  return cores;
}

std::vector<Core> find_cores(const Context& context, const Network& network) {
  std::vector<int> all(network.paths.size());
  std::iota(all.begin(), all.end(), 0);
  return find_cores(context, network, network.ends_at_nodes(), all);
}

}  // namespace tubula
