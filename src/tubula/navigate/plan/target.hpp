#pragma once

#include <vector>

#include "tubula/core/image.hpp"

namespace tubula {

/// What a needle is to reach.
struct Target {
  Vec3 centre;
  std::vector<Vec3> rim;     ///< Points all over its surface,
  double point_spacing = 0;  ///< about so far apart.
  Image mask;                ///< Empty for a point.
};

/// A small ball.
Target target_at(const Vec3& point);
/// From a host mask of 0 and 1, which is not empty.
Target target_in(const Image& mask);

}  // namespace tubula
