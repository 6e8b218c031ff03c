#pragma once

// Vessel-enhancing diffusion (Manniesing, Viergever and Niessen, Med Image Anal 10(6), 2006).

#include <optional>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Lengths are in the image's unit, and times in its square.
struct VedOptions {
  /// Gaussian widths, in any order. Empty takes eight from 0.2 to 3, in equal ratios.
  std::vector<double> sigmas;
  bool dark = false;  ///< Vessels are darker than their surroundings.

  /// The number of steps, 20 if unset. With `diffusion_time` it counts cycles of steps, and follows from that
  /// time if unset.
  std::optional<int> iterations;
  /// It must be stable on the image's voxels. Unset takes 0.001, or where that is not stable, more and
  /// shorter steps that last as long.
  std::optional<double> time_step;
  /// The whole time, in place of `time_step`. It is covered by cycles of fast explicit diffusion.
  std::optional<double> diffusion_time;
  int refresh_every = 1;  ///< The steps, or cycles, that one diffusion tensor serves.

  double omega = 25;       ///< The diffusivity along a vessel. Away from vessels it is 1.
  double epsilon = 0.01;   ///< The diffusivity across a vessel.
  double sensitivity = 5;  ///< The tensor follows the vesselness to the power of 1 / sensitivity.

  double alpha = 0.5;  ///< Frangi's constant against plates.
  double beta = 0.5;   ///< Frangi's constant against blobs.
  /// The curvature, in grey values, below which structure fades. Unset takes half the largest in the input
  /// over all scales.
  std::optional<double> gamma;
  double smoothness = 1e-6;  ///< Manniesing's c, which takes vesselness smoothly to 0 with the curvature.
};

struct Ved {
  Image image;  ///< float32, on the input's grid. It is on the context's device, or after tiling on the host.
  std::vector<double> sigmas;   ///< Those used, ascending.
  std::optional<double> gamma;  ///< The one used. Unset where a flat image gave none.
  int steps = 0;                ///< Those taken, the steps of all cycles counted.
  double time_step = 0;         ///< Their mean length.
  int refreshes = 0;            ///< How often the tensor was computed.
};

/// Vessel-enhancing diffusion of a 2D or 3D image: smooths along vessels, hardly across them, and evenly
/// elsewhere. Nothing flows over the border, so the mean stays. Colour becomes luminance, and NaN and
/// infinite voxels count as 0. In tiles, one more float image on the host comes on top of the memory budget.
Ved ved(const Context& context, const Image& image, const VedOptions& options = {});

}  // namespace tubula
