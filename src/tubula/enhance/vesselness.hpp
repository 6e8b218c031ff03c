#pragma once

// Hessian vesselness: Frangi et al. (MICCAI 1998), Sato et al. (Med Image Anal 2(2), 1998), and Jerman et al.
// (IEEE TMI 35(9), 2016).

#include <optional>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

enum class VesselnessMethod {
  frangi,  ///< In 0..1. Grows with contrast, and rejects plates and blobs.
  sato,    ///< In grey values, proportional to contrast.
  jerman,  ///< In 0..1. Nearly flat across a vessel and its junctions, but accepts blobs.
};

struct VesselnessOptions {
  /// Gaussian widths in the image's length unit, in any order. Empty chooses them from the geometry.
  std::vector<double> sigmas;
  /// Frangi only: the curvature, in grey values, below which structure fades. Unset takes half the largest in
  /// the image over all scales.
  std::optional<double> gamma;
  bool dark = false;  ///< Vessels are darker than their surroundings.
  VesselnessMethod method = VesselnessMethod::frangi;
  bool keep_scale = false;
  bool keep_direction = false;
};

/// The images are float32, on the input's grid. They are on the context's device, or on the host if the image
/// went through in tiles. All are zero where no scale
/// responds.
struct Vesselness {
  Image response;   ///< The largest over the scales.
  Image scale;      ///< The sigma that gave it. Empty unless kept.
  Image direction;  ///< The vessel's axis, of either sign: a unit vector in LPS, in 3 channels. Empty unless
                    ///< kept.
  std::vector<double> sigmas;   ///< Those used, ascending.
  std::optional<double> gamma;  ///< The one used. Unset for other methods, and where a flat image gave none.
};

/// How much each voxel of a 2D or 3D image looks like the inside of a tube. Colour becomes luminance, and NaN
/// and infinite voxels count as 0.
Vesselness vesselness(const Context& context, const Image& image, const VesselnessOptions& options = {});

}  // namespace tubula
