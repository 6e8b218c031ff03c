#pragma once

// What a pinhole, a light reflex, a catheter or a spur of calcium leaves unset inside a vessel.

#include "tubula/compute/context.hpp"

namespace tubula {

/// A second pass takes the holes whose walls were too thin because of those that the first one fills.
inline constexpr int kHolePasses = 2;
/// How many voxels a pass looks around each.
inline constexpr int kHoleReach = 48;

/// The mask as uint8 0 and 1 on the context's device, with its holes set. An unset voxel is in a hole if, in
/// a plane of the grid, the lumen encloses it in a space that is at most a quarter as wide as that lumen, and
/// no longer than that is wide. A long channel may be half as wide. In 2D, one of three pixels or more may be
/// a tenth as wide.
Image fill_holes(const Context& context, const Image& mask, int passes = kHolePasses);

/// Raises the grey values in and beside a lumen's holes to those of the lumen around them, and sets the holes
/// in `lumen`. Both images are on the context's device.
void paint_over_holes(const Context& context, Image& lumen, Image& greys);

}  // namespace tubula
