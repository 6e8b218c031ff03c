#pragma once

#include <algorithm>
#include <array>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// The length of the image's second longest side: how wide a tube it has room for.
inline double breadth(const Geometry& geometry) {
  const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  std::array sides{extent.x, extent.y, geometry.dimension() == 3 ? extent.z : 0};
  std::ranges::sort(sides);
  return sides[1];
}

}  // namespace tubula
