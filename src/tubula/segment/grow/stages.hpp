// The adaptive rule, and the test of shape by which it notices a leak.
#pragma once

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

}  // namespace tubula
