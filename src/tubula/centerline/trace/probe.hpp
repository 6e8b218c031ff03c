#pragma once

#include <array>
#include <optional>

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

/// A place as it looks at one scale. Positions are lengths along the index axes, from voxel 0,0,0.
/// Curvatures are in grey values, and positive where the image bends down.
struct RidgeView {
  Vec3 position;
  double sigma = 0;
  Vec3 tangent;          ///< The direction that bends down least, of either sign.
  double strongest = 0;  ///< The curvatures across the tangent, which are the same in 2D.
  double weakest = 0;
  double along = 0;
  Derivatives derivatives;

  double strength() const { return (strongest + weakest) / 2; }
};

/// Finds the crest and the scale of bright ridges in a host float image.
class RidgeProbe {
 public:
  /// The noise is measured around `seed`.
  RidgeProbe(const Image& floats, const Vec3& seed);

  double least_sigma() const { return least_sigma_; }
  double largest_sigma() const { return largest_sigma_; }
  /// The radius of the vessel that is strongest at this scale.
  double radius_at(double sigma) const;
  bool contains(const Vec3& position) const;

  RidgeView view(const Vec3& position, double sigma) const;
  /// Whether the view is of a ridge, not a plate, and `contrast_to_noise` times as strong as the noise.
  bool is_ridge(const RidgeView& view, double contrast_to_noise) const;

  /// The maximum in the plane through `start` at right angles to `normal`, if there is one within `reach`.
  std::optional<RidgeView> crest_in_plane(const Vec3& start, const Vec3& normal, double sigma,
                                          double reach) const;
  /// Goes uphill from a place that may lie outside the vessel, and then to the crest.
  std::optional<RidgeView> climb(const Vec3& start, double sigma, double reach) const;
  /// The scale at which the ridge is strongest, as far as that lies within a factor `most` of the view's.
  double better_sigma(const RidgeView& here, double most) const;

 private:
  double measure_noise(const Vec3& seed) const;

  Image floats_;
  bool flat_;
  double least_sigma_;
  double largest_sigma_;
  double noise_sigma_;
  double noise_;  ///< The spread of the curvature at `noise_sigma_`.
};

}  // namespace tubula
