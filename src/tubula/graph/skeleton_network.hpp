#pragma once

#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// Links a skeleton's voxels into paths. Touching junction voxels become one node.
/// `voxels` are ascending offsets into an image of this geometry, each with its distance to the mask's edge.
Network link_skeleton(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii);

}  // namespace tubula
