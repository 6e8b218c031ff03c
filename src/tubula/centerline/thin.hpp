#pragma once

// Directional thinning of simple points (Lee, Kashyap and Chu, CVGIP 56(6), 1994), in the order of the
// distance transform (Pudney, CVIU 72(3), 1998).

#include "tubula/compute/context.hpp"

namespace tubula {

/// The curve skeleton of a mask, as uint8 0 and 1 on the mask's grid. It is one voxel thick and has the
/// mask's pieces, loops and cavities (26-connected voxels on a 6-connected background; 8 and 4 in 2D). It
/// does not depend on the order or direction in which the axes are stored. What lies outside the image counts
/// as unset. The mask may have any pixel type; voxels that are not zero are set.
Image thin(const Context& context, const Image& mask);

}  // namespace tubula
