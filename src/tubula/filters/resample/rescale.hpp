// Resampling between grids with the same axes. A new voxel is the mean over its footprint, or over one old
// voxel if that is wider, which is linear interpolation. The edge's values go on outside.
#pragma once

#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// The grid that covers `box` of another with voxels of nearly this size. An axis of one voxel stays so.
Geometry grid_over(const Geometry& geometry, const VoxelBox& box, const Vec3& spacing);

/// Floats on the context's device, an image for each colour: one if the image is grey, else three.
std::vector<Image> rescale(const Context& context, const Image& image, const Geometry& grid);

/// The same for one channel of finite floats on that device.
Image rescale_floats(const Context& context, const Image& floats, const Geometry& grid);

/// As uint8, where such floats would be above 0 on `grid`.
Image rescale_to_mask(const Context& context, const Image& floats, const Geometry& grid);

}  // namespace tubula
