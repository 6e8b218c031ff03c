#pragma once

#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// As `link_skeleton`, in half the time, for a 2D skeleton that keeps clear of its image's edge and has
/// radii of 1 to 15 pixels. Paths hold every other pixel, and positions are pixel indices.
Network link_flat_skeleton(const Geometry& geometry, const std::vector<Index>& pixels,
                           const std::vector<float>& radii);

}  // namespace tubula
