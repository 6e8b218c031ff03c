#pragma once

#include "tubula/phantom/random.hpp"
#include "tubula/phantom/shapes.hpp"
#include "tubula/phantom/tree.hpp"

namespace tubula {

/// The image and the mask of a scene whose origin is the centre of the first voxel. The graph is left empty.
Phantom scan_scene(const Context& context, const Scene& scene, const TreeOptions& options,
                   const Random& noise);

}  // namespace tubula
