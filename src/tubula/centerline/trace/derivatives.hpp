#pragma once

#include <array>

#include "tubula/core/image.hpp"

namespace tubula {

/// A smoothed image around one point. The gradient is multiplied by the scale, and the Hessian by its square.
struct Derivatives {
  double value = 0;
  Vec3 gradient;
  std::array<Vec3, 3> hessian;

  /// The Hessian between two directions.
  double second(const Vec3& a, const Vec3& b) const {
    return dot(a, {dot(hessian[0], b), dot(hessian[1], b), dot(hessian[2], b)});
  }
};

/// Gaussian derivatives of a host float image, summed over the voxels around `position` alone. That is a
/// length along each index axis, from voxel 0,0,0. The edge value is repeated outside the image. Along an
/// axis whose voxels are too long to sample the Gaussian, it is widened.
Derivatives derivatives_at(const Image& floats, const Vec3& position, double sigma);

}  // namespace tubula
