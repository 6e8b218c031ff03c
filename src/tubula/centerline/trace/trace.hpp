#pragma once

// Ridge traversal, after Aylward and Bullitt (IEEE TMI 21(2), 2002).

#include <optional>
#include <vector>

#include "tubula/core/image.hpp"

namespace tubula {

struct TracedPoint {
  Vec3 position;  ///< A length along each index axis, from voxel 0,0,0.
  double radius;  ///< What the scale suggests, blur included.
};

struct TracedRidge {
  std::vector<TracedPoint> points;  ///< From end to end. A ring ends with its first point.
  bool is_ring = false;
};

/// Follows the bright ridge that is nearest to `seed` both ways, in a host float image. It starts at the
/// scale `sigma`, or at the one that suits the ridge. Nothing if no ridge is near.
std::optional<TracedRidge> traverse_ridge(const Image& floats, const Vec3& seed, std::optional<double> sigma);

}  // namespace tubula
