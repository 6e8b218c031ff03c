#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/node_placement.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/pruner.hpp"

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

}  // namespace

/// Marks at most one spur per junction, so that a forked tip keeps the prong that continues the vessel.
bool Pruner::prune_spurs() {
  const float voxel = network_.voxel();
  return drop_at_junctions(changes_.spurs, [&](const NodeEnds& ends, Ends at_node, std::vector<int>& spurs) {
    const float radius = network_.radius_at(at_node);
    const auto direction = [&](const PathEnd& end) {
      return leaving_direction(network_.paths[end.path], end.side, 2 * radius + 2 * voxel);
    };
    const PathEnd& longest = *std::ranges::max_element(
        at_node, {}, [&](const PathEnd& end) { return network_.paths[end.path].size(); });
    int weakest = -1;
    float least_rank = INFINITY;
    for (const PathEnd& end : at_node) {
      const Path& path = network_.paths[end.path];
      if (ends[path.nodes[1 - end.side]].size() != 1) continue;
      const float share = prominence(network_, path, end.side, radius);
      if (share >= 1 || continues_trunk(network_, at_node, end)) continue;
      const float rank = &end == &longest ? share + 1 : share - dot(direction(end), direction(longest));
      if (rank < least_rank) {
        least_rank = rank;
        weakest = end.path;
      }
    }
    if (weakest >= 0) spurs.push_back(weakest);
  });
}

/// Contracts the shortest links first, one per junction at a time, so that a row of them survives.
bool Pruner::merge_junctions() {
  const std::vector<int> changed = changes_.links.paths(network_);
  if (changed.empty()) return false;
  const NodeEnds& ends = ends_at_nodes();
  std::vector<std::pair<float, int>> links(network_.paths.size(), {INFINITY, 0});
  for_each_of(context_, changed, [&](int i) {
    const Path& path = network_.paths[i];
    const auto& [a, b] = path.nodes;
    if (ends[a].size() < 3 || ends[b].size() < 3) return;
    const float radius = std::max(network_.radius_at(ends[a]), network_.radius_at(ends[b]));
    const float length = path.length();
    const float least = path.is_ring()    ? 3 * radius
                        : length < radius ? length_to_merge(network_, ends, i, radius)
                                          : radius;
    const float share = length / std::max(least, kSpur.min_link_voxels * network_.voxel());
    if (share < 1 && (path.is_ring() || ends[a].size() + ends[b].size() - 2 <= kSpur.max_arms))
      links[i] = {share, i};
  });
  std::erase_if(links, [](const auto& link) { return std::isinf(link.first); });
  std::ranges::sort(links);

  std::vector<bool> marked(network_.paths.size());
  std::vector<bool> moved(network_.node_count);
  for (const auto& [share, link] : links) {
    const auto [a, b] = network_.paths[link].nodes;
    if (moved[a] || moved[b]) continue;
    moved[a] = moved[b] = marked[link] = true;
    const Vec3f middle =
        (network_.paths[link].from(0).position + network_.paths[link].from(1).position) / 2.0F;
    for (const int node : {a, b}) {
      for (const PathEnd& end : ends[node]) {
        network_.paths[end.path].nodes[end.side] = a;
        network_.paths[end.path].from(end.side).position = middle;
      }
    }
  }
  return network_.remove(context_, marked);
}

bool drop_stubs(const Context& context, Network& network, Stubs stubs) {
  const auto ends = network.ends_at_nodes();
  std::vector<bool> marked;
  for (const Path& path : network.paths) {
    const bool alone = ends[path.nodes[0]].size() == 1 && ends[path.nodes[1]].size() == 1;
    marked.push_back(alone &&
                     path.length() <
                         std::max(stubs == Stubs::drop ? path.median_radius() : 0, 1.5F * network.voxel()) &&
                     !(path.length() > network.voxel() && crosses_image(network, path)));
  }
  return network.remove(context, marked);
}

bool Pruner::simplify(Stubs stubs) {
  bool changed = false;
  while (prune_spurs() || merge_junctions()) changed = true;
  return drop_stubs(context_, network_, stubs) || changed;
}

}  // namespace tubula
