#pragma once

#include <optional>
#include "tubula/compute/context.hpp"

namespace tubula {

/// How many voxels of a finished uint8 mask in host memory are not zero. Uploading it would take longer.
Index count_set(const Context& context, const Image& host_mask);

/// How many voxels of an image on the context's GPU are 1, if all others are 0. It has one channel.
std::optional<Index> count_ones_cuda(const Context& context, const Image& image);

}  // namespace tubula
