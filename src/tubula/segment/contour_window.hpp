#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// The part of an image that a contour works in. It begins and ends on whole tiles, or at the image's edge.
struct ContourWindow {
  VoxelBox box;
  Image grey;  ///< The smoothed floats, on the context's device.
};

/// The window that holds as much of `wanted` as the image has.
ContourWindow open_window(const Context& context, const Image& host_image, const VoxelBox& wanted);

/// How many voxels along each axis cover `voxels` of the finest spacing. It is 0 along z in 2D.
Index3 reach_of(const Geometry& geometry, double voxels);

}  // namespace tubula
