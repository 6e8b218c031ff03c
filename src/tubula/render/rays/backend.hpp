#pragma once

#include <cstdint>

#include "tubula/compute/grid.hpp"
#include "tubula/render/ray_caster.hpp"

namespace tubula {

/// A brick is so many voxels wide, and a block so many bricks.
inline constexpr int kBrickSide = 4;

/// A float image laid out for gathering with 32-bit offsets.
struct RayGrid {
  const float* data = nullptr;
  Vector3<int> stride;  ///< 0 along an axis of one voxel.
  Vec3f last;           ///< The indices of the last voxel.
  Vec3f last_cell;      ///< Those of the last one that has a next.
};

/// Throws if the image is too large for such offsets.
RayGrid ray_grid(const Image& floats);

/// A camera in voxel indices. The axes are one length unit long.
struct RayView {
  Vec3f eye;
  Vec3f right;
  Vec3f down;
  Vec3f ahead;
};

struct RayJob {
  RayGrid voxels;
  RayGrid bricks;
  RayGrid blocks;
  const RayView* views = nullptr;
  Index3 size;  ///< Width, height and views.
  float per_fx = 1;
  float per_fy = 1;
  float cx = 0;
  float cy = 0;
  bool parallel = false;
  RayStyle style;
  std::uint8_t* colour = nullptr;
  float* brightness = nullptr;
  float* depth = nullptr;
  float* normals = nullptr;

  /// Colours run from 0 to 1.
  constexpr void put(Index pixel, const Vec3f& rgb, float light, float distance) const {
    if (colour != nullptr) {
      for (int channel = 0; channel < 3; ++channel)
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
        colour[3 * pixel + channel] = static_cast<std::uint8_t>(static_cast<int>(rgb[channel] * 255 + 0.5F));
    }
    if (brightness != nullptr) brightness[pixel] = light;
    if (depth != nullptr) depth[pixel] = distance;
  }

  constexpr void put_normal(Index pixel, Index view, const Vec3f& normal) const {
    if (normals == nullptr) return;
    for (int axis = 0; axis < 3; ++axis) normals[pixel + (2 * view + axis) * size.x * size.y] = normal[axis];
  }
};

/// A `SampleRow` in voxel indices.
struct VoxelRow {
  Vec3f first;
  Vec3f step;
};

struct RowJob {
  RayGrid voxels;
  const VoxelRow* rows = nullptr;
  Index count = 0;
  Index length = 0;
  float outside = 0;
  float* values = nullptr;
};

void cast_rays_cpu(const Context& context, const RayJob& job);
void cast_rays_cuda(const Context& context, const RayJob& job);

void interpolate_rows_cpu(const Context& context, const RowJob& job);
void interpolate_rows_cuda(const Context& context, const RowJob& job);

// Each target voxel gets the maximum of the cube, `side` wide, that starts at kBrickSide times its indices.
void pool_maxima_cpu(const Context& context, const Grid<const float>& source, int side,
                     const Grid<float>& target);
void pool_maxima_cuda(const Context& context, const Grid<const float>& source, int side,
                      const Grid<float>& target);

// Multiplies each voxel of the mask by its `mask_weight`.
void weigh_mask_cpu(const Context& context, const float* smoothed, const Grid<float>& mask);
void weigh_mask_cuda(const Context& context, const float* smoothed, const Grid<float>& mask);

}  // namespace tubula
