#pragma once

#include "tubula/phantom/random.hpp"
#include "tubula/phantom/shapes.hpp"
#include "tubula/phantom/tree.hpp"

namespace tubula {

/// The image and the mask of an anatomy whose origin is the centre of the first voxel. The graph is left
/// empty.
Phantom scan_scene(const Context& context, const Anatomy& anatomy, const TreeOptions& options,
                   const Random& noise);

}  // namespace tubula
