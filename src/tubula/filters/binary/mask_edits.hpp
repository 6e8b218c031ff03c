#pragma once

// Reads and changes, in place, a uint8 mask of 0 and 1 that is on the context's device.

#include <cstdint>
#include <vector>

#include "tubula/compute/memory.hpp"

namespace tubula {

std::vector<std::uint8_t> read_voxels(const Context& context, const Image& mask,
                                      const Buffer<Index>& offsets);

void set_voxels(const Context& context, Image& mask, const Buffer<Index>& offsets);

/// Clears what is not set in `other`.
void intersect(const Context& context, Image& mask, const Image& other);

}  // namespace tubula
