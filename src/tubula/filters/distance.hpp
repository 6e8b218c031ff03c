#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The exact Euclidean distance from each set voxel to the centre of the nearest unset one, as float32 in the
/// image's unit; 0 on unset voxels. What lies outside the image does not count as unset, so a mask without an
/// unset voxel gives infinity. The mask may have any pixel type; voxels that are not zero are set.
Image distance_transform(const Context& context, const Image& mask);

}  // namespace tubula
