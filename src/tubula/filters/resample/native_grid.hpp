#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// A mask that was copied from a coarser grid with the same axes changes only between that grid's voxels.
/// This is the mask on that grid, or else the mask itself. Both are uint8 0 and 1 on the context's device.
Image on_native_grid(const Context& context, const Image& mask);

}  // namespace tubula
