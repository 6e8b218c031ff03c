#pragma once

// The grey values along a ray through an airway's wall, as a ring under a Gaussian blur (Reinhardt and
// others, IEEE TMI 16(6), 1997). A wall thinner than the blur shows only its mass, so its density must be
// known.

#include <array>

namespace tubula::airway {

/// What is the same throughout a scan. Lengths are in mm, and values in Hounsfield units.
struct Optics {
  float blur_in_slice = 0.55F;
  float blur_across_slices = 0.7F;
  float wall = 0;
};

struct WallRay {
  static constexpr float kStep = 0.25F;
  static constexpr int kMostValues = 28;

  float start = 0;  ///< The first value's distance from the axis.
  int count = 0;
  std::array<float, kMostValues> values{};
  /// The squared parts across the slices, of the ray's direction and of the way around the ring.
  float steepness = 0;
  float ring_steepness = 0;

  // The fit, which starts from what these hold.
  float inner = 0;
  float thickness = 1;
  float beyond = -850;
  float misfit = 0;  ///< The mean square.
};

void fit_wall(const Optics& optics, WallRay& ray);

}  // namespace tubula::airway
