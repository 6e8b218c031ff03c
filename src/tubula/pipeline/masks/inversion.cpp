#include "tubula/pipeline/masks/census.hpp"

#include <algorithm>

#include "tubula/compute/grid.hpp"
#include "tubula/pipeline/masks/value_runs.hpp"

namespace tubula {

constexpr struct InversionParameters {
  double speck_margin = 0.25;  ///< Voids that cluster by less than this over chance are noise.
  double long_ratio = 4;       ///< An image so much longer than broad may be one vessel.
} kInversion;

void Voids::add(const Voids& other) {
  voxels += other.voxels;
  runs += other.runs;
  frame += other.frame;
  on_frame += other.on_frame;
}

Voids find_voids(const Image& mask, const Index3& corner, const Index3& whole) {
  const auto* values = mask.data<std::uint8_t>();
  Voids voids;
  for_each_value_run(values, 0, mask.geometry().voxel_count(), [&](Index first, Index length) {
    if (values[first] == 0) voids.add({.voxels = length, .runs = 1});
  });
  const auto at_side = [&](int axis, Index i) {
    return corner[axis] + i == 0 || corner[axis] + i == whole[axis] - 1 ? 1 : 0;
  };
  const Index3& size = mask.geometry().size;
  for (Index row = 0; row < size.y * size.z; ++row) {
    // Every pixel of a picture is at a side along z.
    const int sides = at_side(1, row % size.y) + at_side(2, row / size.y);
    for (Index x = 0; sides > 0 && x < size.x; ++x) {
      if (sides + at_side(0, x) >= 2)
        voids.add({.frame = 1, .on_frame = values[row * size.x + x] == 0 ? 1 : 0});
    }
  }
  return voids;
}

bool looks_inverted(const Voids& voids, const Geometry& whole) {
  if (voids.voxels == 0 || 2 * voids.voxels >= whole.voxel_count()) return false;
  const auto ratio = [](Index a, Index b) { return static_cast<double>(a) / static_cast<double>(b); };
  const double share = ratio(voids.voxels, whole.voxel_count());
  const double share_of_frame = ratio(voids.on_frame, voids.frame);
  // In noise, a void is followed by another no more often than any voxel is.
  const bool are_specks = 1 - ratio(voids.runs, voids.voxels) < share + kInversion.speck_margin;
  // A long image may be one vessel, whose narrowing leaves as much of the frame unset as of the rest.
  const Vec3 extent = whole.size.as<double>() * whole.spacing;
  const bool is_long = std::max({extent.x, extent.y, extent.z}) > kInversion.long_ratio * breadth(whole);
  return !are_specks && share_of_frame < std::min(0.5, share * (is_long ? 0.5 : 1.5));
}

}  // namespace tubula
