#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/node_placement.hpp"

namespace tubula {
namespace {

constexpr struct SpurPruningParameters {
  float min_radii = 1.25F;       ///< A branch reaches past its junction by this,
  float min_voxels = 2.6F;       ///< and by more than a bump of voxels.
  float trunk_share = 0.6F;      ///< Of a junction's radius. A thinner arm is a side branch.
  float min_link_voxels = 1.8F;  ///< Nearer junctions are one.
  std::size_t max_arms = 12;     ///< A porous mass would become one junction, at quadratic cost.
} kSpur;

/// How far a free-ended path reaches, as a share of what makes a branch. Under 1 it is a spur.
float prominence(const Network& network, const Path& path, int side, float junction_radius) {
  const float voxel = network.voxel();
  const float own_radius = path.from(side, path.size() * 2 / 3).lumen.radius;
  const float reach = (path.length() + distance(path.from(0).position, path.from(1).position)) / 2;
  const float share =
      reach / (junction_radius + std::max(kSpur.min_radii * own_radius, kSpur.min_voxels * voxel));
  if (path.from(1 - side).lumen.radius < 0.5F * junction_radius) return share;
  // A wide stump that leaves the image need only stand clear of its junction.
  const std::optional<Vec3f> beyond = way_out(network, path, 1 - side);
  return beyond ? std::max(share, (reach + norm(*beyond)) / (1.2F * junction_radius + 2 * voxel)) : share;
}

/// Marks at most one spur per junction, so that a forked tip keeps the prong that continues the vessel.
bool prune_spurs(Network& network) {
  const auto ends = network.ends_at_nodes();
  const float voxel = network.voxel();
  std::vector<bool> marked(network.paths.size());
  for (const Ends at_node : ends) {
    if (at_node.size() < 3) continue;
    const float radius = network.radius_at(at_node);
    const auto direction = [&](const PathEnd& end) {
      return leaving_direction(network.paths[end.path], end.side, 2 * radius + 2 * voxel);
    };
    const PathEnd& longest = *std::ranges::max_element(
        at_node, {}, [&](const PathEnd& end) { return network.paths[end.path].size(); });
    int weakest = -1;
    float least_rank = INFINITY;
    for (const PathEnd& end : at_node) {
      const Path& path = network.paths[end.path];
      if (ends[path.nodes[1 - end.side]].size() != 1) continue;
      const float share = prominence(network, path, end.side, radius);
      if (share >= 1 || continues_trunk(network, at_node, end)) continue;
      const float rank = &end == &longest ? share + 1 : share - dot(direction(end), direction(longest));
      if (rank < least_rank) {
        least_rank = rank;
        weakest = end.path;
      }
    }
    if (weakest >= 0) marked[weakest] = true;
  }
  return network.remove(marked);
}

/// Junctions are one if they are nearer than their radius. On a trunk, it is the side branches' that counts.
float length_to_merge(const Network& network, const NodeEnds& ends, int link, float radius) {
  float length = radius;
  for (const int node : network.paths[link].nodes) {
    const std::vector<float> radii = own_radii(network, ends[node]);
    const auto wide =
        std::ranges::count_if(radii, [&](float own) { return own > kSpur.trunk_share * radius; });
    if (wide < 2) return radius;
    if (const auto side = side_branch_radius(network, ends[node])) length = std::min(length, 2 * *side);
  }
  return length;
}

/// Contracts the shortest links first, one per junction at a time, so that a row of them survives.
bool merge_junctions(Network& network) {
  const auto ends = network.ends_at_nodes();
  std::vector<std::pair<float, int>> links;
  for (int i = 0; i < std::ssize(network.paths); ++i) {
    const Path& path = network.paths[i];
    const auto& [a, b] = path.nodes;
    if (ends[a].size() < 3 || ends[b].size() < 3) continue;
    const float radius = std::max(network.radius_at(ends[a]), network.radius_at(ends[b]));
    const float length = path.length();
    const float least = path.is_ring()    ? 3 * radius
                        : length < radius ? length_to_merge(network, ends, i, radius)
                                          : radius;
    const float share = length / std::max(least, kSpur.min_link_voxels * network.voxel());
    if (share < 1 && (path.is_ring() || ends[a].size() + ends[b].size() - 2 <= kSpur.max_arms))
      links.emplace_back(share, i);
  }
  std::ranges::sort(links);

  std::vector<bool> marked(network.paths.size());
  std::vector<bool> moved(network.node_count);
  for (const auto& [share, link] : links) {
    const auto [a, b] = network.paths[link].nodes;
    if (moved[a] || moved[b]) continue;
    moved[a] = moved[b] = marked[link] = true;
    const Vec3f middle = (network.paths[link].from(0).position + network.paths[link].from(1).position) / 2.0F;
    for (const int node : {a, b}) {
      for (const PathEnd& end : ends[node]) {
        network.paths[end.path].nodes[end.side] = a;
        network.paths[end.path].from(end.side).position = middle;
      }
    }
  }
  return network.remove(marked);
}

}  // namespace

bool drop_stubs(Network& network, Stubs stubs) {
  const auto ends = network.ends_at_nodes();
  std::vector<bool> marked;
  for (const Path& path : network.paths) {
    const bool alone = ends[path.nodes[0]].size() == 1 && ends[path.nodes[1]].size() == 1;
    marked.push_back(alone &&
                     path.length() <
                         std::max(stubs == Stubs::drop ? path.median_radius() : 0, 1.5F * network.voxel()) &&
                     !(path.length() > network.voxel() && crosses_image(network, path)));
  }
  return network.remove(marked);
}

bool simplify(Network& network, Stubs stubs) {
  bool changed = false;
  while (prune_spurs(network) || merge_junctions(network)) changed = true;
  return drop_stubs(network, stubs) || changed;
}

}  // namespace tubula
