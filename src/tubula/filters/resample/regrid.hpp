#pragma once

#include <string>
#include <string_view>

#include "tubula/compute/context.hpp"

namespace tubula {

struct RegriddedMask {
  Image mask;
  /// A warning. Empty if the grids have the same voxels, in any order, or one is a part of the other.
  std::string remark;
  double share_outside = 0;  ///< Of the voxels that were not zero.
};

/// A mask or label map on the grid of its image: each voxel gets the value at its place in the world, and 0
/// beyond the mask. One that is on that grid already stays where it is; any other ends on the host. If only
/// one of the two is measured in pixels, they are matched voxel for voxel. It is an input error if the mask
/// misses the image, or if their geometry cannot tell where it lies. Errors start with `what`, which may name
/// a file. The remark does not, since it ends up in results.
RegriddedMask mask_on_grid(const Context& context, const Image& mask, const Geometry& grid,
                           std::string_view what = "the mask");

/// A mask that was copied from a coarser grid with the same axes changes only between that grid's voxels.
/// This is the mask on that grid, or else the mask itself. Both are uint8 0 and 1 on the context's device.
Image on_native_grid(const Context& context, const Image& mask);

/// How many times finer an image's voxels are than the detail in them, along every axis, from 1 to 1.55.
/// Interpolation, in the scanner or afterwards, adds voxels but leaves the highest frequencies empty.
/// `floats` is on the context's device.
double oversampling(const Context& context, const Image& floats);

}  // namespace tubula
