#include "tubula/pipeline/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/orient.hpp"

namespace tubula {
namespace {

std::string text_of(const Vec3& seed, const Geometry& geometry) {
  return geometry.dimension() == 2 ? fmt::format("{:.6g},{:.6g}", seed.x, seed.y)
                                   : fmt::format("{:.6g},{:.6g},{:.6g}", seed.x, seed.y, seed.z);
}

struct NearestWall {
  int path = -1;
  float distance = INFINITY;  ///< Negative inside the vessel.
};

NearestWall nearest_wall(const Network& network, const Vec3f& place) {
  NearestWall nearest;
  for (int i = 0; i < std::ssize(network.paths); ++i) {
    for (const Sample& sample : network.paths[i].samples) {
      const float outside = distance(sample.position, place) - sample.lumen.radius;
      if (outside < nearest.distance) nearest = {i, outside};
    }
  }
  return nearest;
}

}  // namespace

void check_within(const Image& within, const Geometry& geometry) {
  if (within.empty()) return;
  const Geometry& other = within.geometry();
  const Geometry wanted = canonical_geometry(geometry);
  const Geometry given = canonical_geometry(other);
  if (same_grid(given, wanted)) return;
  const std::string cause =
      given.size == wanted.size
          ? "has another origin, spacing or direction than the image"
          : fmt::format("has {}x{}x{} voxels and the image {}x{}x{}", other.size.x, other.size.y,
                        other.size.z, geometry.size.x, geometry.size.y, geometry.size.z);
  throw Error(ErrorKind::input,
              fmt::format("the --within mask {}; resample it onto the image's grid", cause));
}

void check_seeds(const std::vector<Vec3>& seeds, const Geometry& geometry) {
  for (const Vec3& seed : seeds) {
    const Vec3 index = geometry.world_to_index(seed);
    for (int axis = 0; axis < geometry.dimension(); ++axis) {
      const auto last = static_cast<double>(geometry.size[axis] - 1);
      if (index[axis] >= -0.5 && index[axis] <= last + 0.5) continue;
      throw Error(
          ErrorKind::input,
          fmt::format("the seed at {} is outside the image: its index {} would be {:.0f}, not 0 to {}; give "
                      "it in LPS",
                      text_of(seed, geometry), "IJK"[axis], index[axis], last));
    }
  }
}

void keep_seeded(Network& network, const std::vector<Vec3>& seeds, std::vector<std::string>& warnings) {
  if (seeds.empty()) return;
  const Geometry& geometry = network.geometry;
  DisjointSets pieces(network.node_count);
  for (const Path& path : network.paths) pieces.join(path.nodes[0], path.nodes[1]);
  std::vector<bool> seeded(network.node_count);
  std::vector<std::string> misses;
  for (const Vec3& seed : seeds) {
    Vec3f place = (geometry.world_to_index(seed) * geometry.spacing).as<float>();
    if (geometry.dimension() == 2) place.z = 0;
    const NearestWall nearest = nearest_wall(network, place);
    if (nearest.distance <= 2 * geometry.coarsest_spacing()) {
      seeded[pieces.find(network.paths[nearest.path].nodes[0])] = true;
      continue;
    }
    misses.push_back(fmt::format("the seed at {} is in no vessel", text_of(seed, geometry)));
    if (nearest.path >= 0)
      misses.back() +=
          fmt::format(" (the nearest is {:.1f} {} away)", nearest.distance, name(geometry.units));
  }
  if (misses.size() == seeds.size())
    throw Error(ErrorKind::input, misses[0] + "; move it, or leave it out to keep every vessel");
  warnings.insert(warnings.end(), misses.begin(), misses.end());
  std::vector<bool> unseeded;
  for (const Path& path : network.paths) unseeded.push_back(!seeded[pieces.find(path.nodes[0])]);
  network.remove(unseeded);
}

}  // namespace tubula
