#pragma once

// Host masks of uint8, on any grid, as places in the patient frame.

#include <algorithm>
#include <cmath>

#include "tubula/compute/grid.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {

/// Calls `visit(position, is_on_rim)` for each voxel that is 1.
template <class Visit>
void for_each_set_voxel(const Image& mask, const Visit& visit) {
  const auto grid = read_grid<std::uint8_t>(mask);
  const auto is_set = [&](const Index3& at) {
    return grid.contains(at.x, at.y, at.z) && grid(at.x, at.y, at.z) != 0;
  };
  const std::uint8_t* end = grid.data + grid.count();
  for (const auto* voxel = std::find(grid.data, end, 1); voxel != end; voxel = std::find(voxel + 1, end, 1)) {
    const Index3 at = grid.voxel(voxel - grid.data);
    bool is_inner = true;
    for (const Index3& step : {Index3{1, 0, 0}, Index3{0, 1, 0}, Index3{0, 0, 1}})
      is_inner = is_inner && is_set(at + step) && is_set(at - step);
    visit(mask.geometry().index_to_world(at.as<double>()), !is_inner);
  }
}

/// The voxel that holds a point, or null beyond the mask's grid.
inline const std::uint8_t* voxel_holding(const Image& mask, const Vec3& point) {
  if (mask.empty()) return nullptr;
  const auto grid = read_grid<std::uint8_t>(mask);
  const Vec3 index = mask.geometry().world_to_index(point);
  const Index3 at{std::lround(index.x), std::lround(index.y), std::lround(index.z)};
  return grid.contains(at.x, at.y, at.z) ? &grid(at.x, at.y, at.z) : nullptr;
}

inline bool is_set_at(const Image& mask, const Vec3& point) {
  const std::uint8_t* voxel = voxel_holding(mask, point);
  return voxel != nullptr && *voxel != 0;
}

}  // namespace tubula
