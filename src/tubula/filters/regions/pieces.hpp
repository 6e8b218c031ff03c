#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The fully connected pieces of a mask that hold a set voxel of `marks`, and at least `least_size` voxels.
/// The result is uint8 0 and 1 on the context's device.
Image keep_marked_pieces(const Context& context, const Image& mask, const Image& marks, int least_size);

/// The mask with every face-connected piece of its background set that has fewer than `least_size` voxels.
Image fill_small_holes(const Context& context, const Image& mask, int least_size);

/// The mask as uint8 0 and 1, with every face-connected piece of background set that does not reach the
/// image's border. The border of a 2D image is its four sides.
Image fill_cavities(const Context& context, const Image& mask);

}  // namespace tubula
