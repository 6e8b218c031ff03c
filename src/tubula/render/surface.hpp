#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/core/mesh.hpp"

namespace tubula {

/// The smoothed surface of the voxels that are not zero. It is closed, at the image's edge too, and manifold,
/// and it has the pieces, loops and cavities of the mask, in which voxels that share a corner are joined.
/// Each stretch of a vessel keeps the volume of its voxels. A 2D mask gives a slab, one slice thick.
///
/// The context's device packs the mask into bits, and its CPU threads do the rest.
Mesh mesh_mask(const Context& context, const Image& mask);

}  // namespace tubula
