#pragma once

#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/filters/section/section.hpp"

namespace tubula {

/// One scale's search.
struct RidgeSearch {
  Grid<const float> smoothed;
  Vec3f sigma_in_voxels;
  float threshold;  ///< The least scale-normalised curvature across a tube.
  Vec3f origin;     ///< Of this grid, in the frame of the results.
  Vec3f spacing;
  float radius;  ///< Of the tubes that this scale suits.
  VoxelBox core;
  Index3 first;  ///< Where this tile starts in the grid.

  /// Outside the core it has no radius.
  constexpr Cut cut(const Index3& voxel, const Vec3f& offset, const Vec3f& axis) const {
    return {origin + ((first + voxel).as<float>() + offset) * spacing, axis,
            core.contains(voxel) ? radius : 0};
  }
};

// The order of the results is not defined.
UnsetVector<Cut> search_ridges_cpu(const Context& context, const RidgeSearch& search);
UnsetVector<Cut> search_ridges_cuda(const Context& context, const RidgeSearch& search);

}  // namespace tubula
