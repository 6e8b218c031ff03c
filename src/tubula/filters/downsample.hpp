#pragma once

#include <array>

#include "tubula/compute/context.hpp"

namespace tubula {

/// A float image at half the resolution along the chosen axes, on the context's device. Each voxel is the
/// mean of those it covers, and lies at their centre; an odd last voxel counts twice. An axis of one voxel
/// stays as it is.
Image downsample(const Context& context, const Image& floats, std::array<bool, 3> halve);

}  // namespace tubula
