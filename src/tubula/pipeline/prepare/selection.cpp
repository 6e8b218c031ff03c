#include "tubula/pipeline/prepare/region.hpp"

#include <fmt/format.h>

#include <cmath>

#include "tubula/compute/grid.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/segment/grow/seeds.hpp"

namespace tubula {
namespace {

/// Nothing for a seed beyond `image`, which may be an organ's box.
std::string value_text(const Context& context, const Image& image, const Vec3& seed) {
  const Geometry& geometry = image.geometry();
  const Vec3 index = geometry.world_to_index(seed);
  const Index3 voxel{std::llround(index.x), std::llround(index.y),
                     geometry.dimension() == 2 ? 0 : std::llround(index.z)};
  if (!VoxelBox{{}, geometry.size}.contains(voxel)) return "";
  const Image alone = crop(to_host(context, image), voxel, voxel + Index3{1, 1, 1});
  return fmt::format(", whose value is {:.6g},", *to_float(Context({.threads = 1}), alone).data<float>());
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
  throw input_error("the <within> mask {}; resample it onto the image's grid", cause);
}

void check_seeds(const std::vector<Vec3>& seeds, const Geometry& geometry) {
  for (const Vec3& seed : seeds) seed_voxel(seed, geometry);
}

void keep_seeded(const Context& context, const Image& image, Network& network, const std::vector<Vec3>& seeds,
                 std::vector<std::string>& warnings) {
  if (seeds.empty()) return;
  const Geometry& geometry = network.geometry;
  DisjointSets pieces = network.pieces();
  std::vector<bool> seeded(network.node_count);
  std::vector<std::string> misses;
  std::vector<std::string> given_already;
  const Geometry placed = placed_for_measuring(image, given_already).geometry();
  for (const Vec3& seed : seeds) {
    const Vec3 placed_seed = placed.index_to_world(image.geometry().world_to_index(seed));
    Vec3f place = sampler_position(geometry, placed_seed);
    if (geometry.dimension() == 2) place.z = 0;
    const NearestWall nearest = nearest_wall(network, place);
    if (nearest.distance <= 2 * geometry.coarsest_spacing()) {
      seeded[pieces.find(network.paths[nearest.path].nodes[0])] = true;
      continue;
    }
    misses.push_back(
        fmt::format("{}{} is in no vessel", seed_name(seed, geometry), value_text(context, image, seed)));
    if (nearest.path >= 0)
      misses.back() +=
          fmt::format(" (the nearest is {:.1f} {} away)", nearest.distance, name(geometry.units));
  }
  if (misses.size() == seeds.size())
    throw Error(ErrorKind::input, misses[0] + "; move it, or leave it out to keep every vessel");
  warnings.insert(warnings.end(), misses.begin(), misses.end());
  std::vector<bool> unseeded;
  for (const Path& path : network.paths) unseeded.push_back(!seeded[pieces.find(path.nodes[0])]);
  network.remove(context, unseeded);
}

}  // namespace tubula
