#pragma once

// Other ways to control region growing on the GPU, for an int32 image and one seed. Each gives the library's
// result.

#include "tubula/segment/grow/backend.hpp"

namespace tubula::bench {

/// The published baseline. A thread has a voxel and a block a tile, which converges in shared memory. After
/// each round over all tiles the kernel ends, and the host copies a flag and launches it again.
FloodTally flood_relaunching(const Context& context, const FloodJob& job);

/// The same control over the library's tiles of bits.
FloodTally flood_relaunching_bits(const Context& context, const FloodJob& job);

/// One cooperative launch that visits all of the library's tiles in every round.
FloodTally flood_static(const Context& context, const FloodJob& job);

}  // namespace tubula::bench
