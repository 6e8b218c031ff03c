#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// A box of a host image as an image on the context's device, each voxel at its old world position.
Image load_tile(const Context& context, const Image& whole, const VoxelBox& extent);

/// Copies the voxels of `core` from an image on the context's device, which covers `extent`, to a host image.
/// Both boxes count in the host image's voxels.
void store_core(const Context& context, const Image& tile, const VoxelBox& extent, const VoxelBox& core,
                Image& whole);

}  // namespace tubula
