#pragma once

#include <cstdint>
#include <span>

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

struct OwnedVoxel {
  Index offset;
  std::uint32_t owner;
};

/// The voxels of a uint8 mask that are connected to one of `starts`. Each belongs to the nearest start's
/// owner, and the seams between two owners are cleared, so that no piece has two. Both masks are on the
/// context's device.
Image separate_territories(const Context& context, const Image& mask, std::span<const OwnedVoxel> starts);

}  // namespace tubula
