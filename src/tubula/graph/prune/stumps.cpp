#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/vector_math.hpp"

namespace tubula {

constexpr struct StumpParameters {
  float edge_radii = 1.2F;         ///< Thinning stops about a radius short of the image's edge.
  float min_exit_cosine = 0.5F;    ///< A path heads out through a face within 60 degrees.
  float min_radius_ratio = 0.75F;  ///< A trunk goes on about as wide,
  float max_radius_ratio = 1.3F;
  float max_cosine = -0.7F;  ///< and within 45 degrees of straight.
  float side_ratio = 0.45F;  ///< A thinner arm is a side branch.
} kStump;

Vec3f leaving_direction(const Path& path, int side, float reach) {
  const Vec3f& start = path.from(side).position;
  int steps = 1;
  while (steps + 1 < path.size() && distance(path.from(side, steps).position, start) < reach) ++steps;
  return normalized(path.from(side, steps).position - start);
}

float distance_to_border(const Geometry& geometry, const Vec3f& start, const Vec3f& direction) {
  float nearest = INFINITY;
  for (int i = 0; i < geometry.dimension(); ++i) {
    if (direction[i] == 0) continue;
    const auto wall = static_cast<float>(
        direction[i] > 0 ? static_cast<double>(geometry.size[i] - 1) * geometry.spacing[i] : 0);
    nearest = std::min(nearest, (wall - start[i]) / direction[i]);
  }
  return std::max(nearest, 0.0F);
}

float edge_reach(const Network& network, const Sample& tip) {
  return kStump.edge_radii * tip.lumen.radius + 2 * network.voxel();
}

std::optional<Vec3f> way_out(const Network& network, const Path& path, int side) {
  const Sample& tip = path.from(side);
  const float voxel = network.voxel();
  const Vec3f heading = -leaving_direction(path, side, tip.lumen.radius + 2 * voxel);
  std::optional<Vec3f> shortest;
  for (int axis = 0; axis < network.geometry.dimension(); ++axis) {
    if (!(std::abs(heading[axis]) > kStump.min_exit_cosine)) continue;
    Vec3f outward;
    outward[axis] = std::copysign(1.0F, heading[axis]);
    const float length = distance_to_border(network.geometry, tip.position, outward);
    if (length < edge_reach(network, tip) && (!shortest || length < norm(*shortest)))
      shortest = outward * length;
  }
  return shortest;
}

bool crosses_image(const Network& network, const Path& path) {
  return way_out(network, path, 0) && way_out(network, path, 1);
}

bool continues_trunk(const Network& network, Ends junction, const PathEnd& end) {
  const Path& stump = network.paths[end.path];
  const Sample& tip = stump.from(1 - end.side);
  const Vec3f chord = tip.position - stump.from(end.side).position;
  const float radius = network.radius_at(junction);
  const float voxel = network.voxel();
  if (tip.lumen.radius < std::max(kStump.min_radius_ratio * radius, 2 * voxel)) return false;
  // Without it, a trunk would seem to turn into its side branch.
  const auto is_thin = [&](const PathEnd& other) {
    return network.paths[other.path].median_radius() < kStump.side_ratio * radius;
  };
  const auto ends_trunk = [&] {
    return radius > 3 * voxel && std::ranges::count_if(junction, is_thin) + 2 == std::ssize(junction);
  };
  if (norm(chord) < 2 * voxel || (norm(chord) < 0.7F * radius + 2 * voxel && !ends_trunk())) return false;
  return std::ranges::any_of(junction, [&](const PathEnd& other) {
    const Path& trunk = network.paths[other.path];
    const float ratio = tip.lumen.radius / trunk.median_radius();
    return ratio > kStump.min_radius_ratio && ratio < kStump.max_radius_ratio &&
           dot(normalized(chord), leaving_direction(trunk, other.side, 3 * radius)) < kStump.max_cosine;
  });
}

}  // namespace tubula
