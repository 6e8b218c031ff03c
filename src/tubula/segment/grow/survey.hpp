#pragma once

// What the adaptive rule learns about a seed's surroundings, from a few thousand samples of a float image on
// the context's device. Lengths are counted in the image's finest spacing.

#include <cmath>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Noise alone hardly ever makes a contrast of this many of its deviations.
inline constexpr float kPlainDeviations = 4;

struct Surroundings {
  Index3 seed;
  Index3 start;      ///< The seed, or a more vessel-like voxel up to three steps from it.
  float vessel = 0;  ///< The value there.
  float tissue = 0;  ///< The typical value around the vessel.
  float noise = 0;   ///< The standard deviation.
  double width = 0;  ///< The typical length of straight lines through `start`, within half the contrast.

  /// Negative for a dark vessel.
  float contrast() const { return vessel - tissue; }
  bool is_faint() const { return std::abs(contrast()) < kPlainDeviations * noise; }
  /// The value that lies a share of the way from the vessel's to the tissue's.
  float value_at(double depth) const { return static_cast<float>(vessel - depth * contrast()); }
};

/// The sigma of the Gaussian that lifts the vessel at a seed clear of the noise. It takes few distinct
/// values.
double smoothing_for(const Context& context, const Image& floats, const Index3& seed);

Surroundings survey(const Context& context, const Image& smoothed, const Index3& seed);

}  // namespace tubula
