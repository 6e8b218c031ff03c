// The adaptive rule, and the test of shape by which it notices a leak.
#pragma once

#include <cmath>

#include "tubula/compute/context.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/segment/grow.hpp"

namespace tubula {

inline constexpr double kAdaptiveK = 0.5;

/// `grow` under the adaptive rule, for seeds inside the image. A seed that starts nothing gets a warning.
Growth grow_adaptively(const Context& context, const Image& image, const std::vector<Vec3>& seeds, double k);

// The adaptive rule's passes over a region's bits, on the context's device.

/// The region, and the voxels on its faces whose value in `floats` lies from `low` to `high`.
BitMask with_rim(const Context& context, const BitMask& region, const Image& floats, float low, float high);

/// Sets the voxels of `part` in `whole`.
void add_region(const Context& context, const BitMask& part, const BitMask& whole);

Index count_voxels(const Context& context, const BitMask& region);

/// The mean length of the region's stretches along the axes, counted in the finest spacing. It is about the
/// diameter of a tube, however long and branched.
double thickness(const Context& context, const BitMask& region, const Geometry& geometry);

// What the adaptive rule learns about a seed's surroundings, from a few thousand samples of a float image on
// the context's device. Lengths are counted in the image's finest spacing.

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

/// The Gaussian's sigma that lifts the vessel at a seed clear of the noise, in a few distinct steps.
double smoothing_for(const Context& context, const Image& floats, const Index3& seed);

Surroundings survey(const Context& context, const Image& smoothed, const Index3& seed);

}  // namespace tubula
