#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {

/// The linear offsets of the voxels that are not zero, ascending, on the context's device.
Buffer<Index> list_set_voxels(const Context& context, const Image& mask);

/// The values of a float32 image at linear offsets that are on the context's device.
std::vector<float> gather(const Context& context, const Image& floats, const Buffer<Index>& offsets);

/// How many voxels of a finished uint8 mask in host memory are not zero. Uploading it would take longer.
Index count_set(const Context& context, const Image& host_mask);

/// How many voxels of an image on the context's GPU are 1, if all others are 0. It has one channel.
std::optional<Index> count_ones_cuda(const Context& context, const Image& image);

// Reads and changes, in place, a uint8 mask of 0 and 1 that is on the context's device.

std::vector<std::uint8_t> read_voxels(const Context& context, const Image& mask,
                                      const Buffer<Index>& offsets);

void set_voxels(const Context& context, Image& mask, const Buffer<Index>& offsets);

/// Clears what is not set in `other`.
void intersect(const Context& context, Image& mask, const Image& other);

}  // namespace tubula
