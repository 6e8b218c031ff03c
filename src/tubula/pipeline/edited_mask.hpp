#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// A uint8 host mask of `before`, made to fit `after`. It loses the voxels that are nearer to the wall of a
/// vessel that is gone than to one that is left, and gains a tube wherever a gap was bridged.
Image edited_mask(const Context& context, const Image& mask, const Graph& before, const Graph& after);

}  // namespace tubula
