#pragma once

#include <optional>

#include "tubula/compute/context.hpp"

namespace tubula {

/// How many voxels of an image on the context's GPU are 1, if all others are 0. It has one channel.
std::optional<Index> count_ones_cuda(const Context& context, const Image& image);

}  // namespace tubula
