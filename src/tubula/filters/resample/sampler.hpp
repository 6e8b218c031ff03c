#pragma once

#include <algorithm>

#include "tubula/compute/grid.hpp"
#include "tubula/core/portable.hpp"

namespace tubula {

/// A point of the patient frame as `Sampler` takes it.
inline Vec3f sampler_position(const Geometry& geometry, const Vec3& point) {
  return (geometry.world_to_index(point) * geometry.spacing).as<float>();
}

/// The offset of the voxel nearest to a position, which is given as for `Sampler`.
inline Index nearest_voxel(const Geometry& geometry, const Vec3f& position) {
  Index3 voxel;
  for (int axis = 0; axis < 3; ++axis) {
    const auto last = static_cast<double>(geometry.size[axis] - 1);
    // In this order a NaN becomes 0.
    voxel[axis] =
        static_cast<Index>(std::min(last, std::max(0.0, position[axis] / geometry.spacing[axis] + 0.5)));
  }
  return (voxel.z * geometry.size.y + voxel.y) * geometry.size.x + voxel.x;
}

/// Reads a float image between its voxels. Positions are lengths along the index axes, from voxel 0,0,0.
class Sampler {
 public:
  explicit Sampler(const Image& image)
      : grid_(read_grid<float>(image)),
        per_length_((Vec3{1, 1, 1} / image.geometry().spacing).as<float>()),
        last_((grid_.size - Index3{1, 1, 1}).as<float>()) {}

  constexpr const Grid<const float>& grid() const { return grid_; }
  /// Voxels per unit of length.
  constexpr const Vec3f& per_length() const { return per_length_; }

  /// Linear interpolation, with the edge value repeated outside.
  TUBULA_PORTABLE float operator()(const Vec3f& position) const {
    const Cell x = locate(position.x * per_length_.x, last_.x, 1);
    const Cell y = locate(position.y * per_length_.y, last_.y, grid_.size.x);
    const Cell z = locate(position.z * per_length_.z, last_.z, grid_.size.x * grid_.size.y);
    const float* corner = grid_.data + x.offset + y.offset + z.offset;
    const auto along_x = [&](const float* row) { return mix(row[0], row[x.next], x.fraction); };
    const auto along_y = [&](const float* slice) {
      return mix(along_x(slice), along_x(slice + y.next), y.fraction);
    };
    return mix(along_y(corner), along_y(corner + z.next), z.fraction);
  }

 private:
  struct Cell {
    Index offset;
    Index next;
    float fraction;
  };

  TUBULA_PORTABLE static float mix(float a, float b, float fraction) { return a + (b - a) * fraction; }

  TUBULA_PORTABLE static Cell locate(float index, float last, Index stride) {
    // In this order a NaN becomes 0.
    index = index > 0 ? index : 0;
    index = index < last ? index : last;
    const int whole = static_cast<int>(index);
    return {whole * stride, index < last ? stride : 0, index - static_cast<float>(whole)};
  }

  Grid<const float> grid_;
  Vec3f per_length_;
  Vec3f last_;
};

}  // namespace tubula
