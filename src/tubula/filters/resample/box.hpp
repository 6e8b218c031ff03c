#pragma once

// Boxes in a float image that is on the context's device.

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// What is left without the slabs of one value that pad a scan. The even background of a drawn or cleaned
/// image is no padding, since vessels need it around them.
VoxelBox box_without_padding(const Context& context, const Image& floats);

/// The geometry of a box's voxels, each at its old place in the world.
Geometry geometry_of(const VoxelBox& box, const Geometry& whole);

/// Undoes `geometry_of`.
VoxelBox box_of(const Geometry& part, const Geometry& whole);

/// The voxels of a box, plus `shift`, as a new image.
Image cut_out(const Context& context, const Image& floats, const VoxelBox& box, float shift);

}  // namespace tubula
