#pragma once

#include <vector>

#include "tubula/compute/memory.hpp"

namespace tubula {

/// The linear offsets of the voxels that are not zero, ascending, on the context's device.
Buffer<Index> list_set_voxels(const Context& context, const Image& mask);

/// The values of a float32 image at linear offsets that are on the context's device.
std::vector<float> gather(const Context& context, const Image& floats, const Buffer<Index>& offsets);

}  // namespace tubula
