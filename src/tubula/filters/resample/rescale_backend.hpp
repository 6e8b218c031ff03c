#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "tubula/compute/context.hpp"
#include "tubula/core/portable.hpp"

namespace tubula {

/// From a new index to the old ones, along one axis.
struct AxisMapping {
  int old_size = 1;
  int new_size = 1;
  float origin = 0;
  float step = 1;

  constexpr bool is_identity() const { return origin == 0 && step == 1 && old_size == new_size; }
  constexpr float footprint() const { return step > 1 ? step : 1; }

  /// Calls `take(old, weight)` in ascending order. The weights add up to 1.
  template <class Take>
  TUBULA_PORTABLE void for_each_tap(int index, const Take& take) const {
    // A float cannot count the voxels of a whole slice.
    if (is_identity()) return take(index, 1.0F);
    // Old voxel i reaches from i to i + 1.
    const float from = fmaf(static_cast<float>(index), step, origin + (1 - footprint()) / 2);
    const float to = from + footprint();
    const float scale = 1 / footprint();
    for (int old = static_cast<int>(floorf(from)); static_cast<float>(old) < to; ++old) {
      const float share = std::min(static_cast<float>(old + 1), to) - std::max(static_cast<float>(old), from);
      take(std::clamp(old, 0, old_size - 1), share * scale);
    }
  }
};

/// Both axes of each sheet in a stack at once.
struct SheetRescaling {
  AxisMapping columns;
  AxisMapping rows;
  Index sheets = 1;
  int channels = 1;  ///< Of a source's pixel.
};

/// There is a target for each of the first channels. They are floats, and the source is floats or uint8; or
/// one uint8 target gets whether a source of floats is above 0.
void rescale_sheets_cpu(const Context& context, const SheetRescaling& pass, const Image& source,
                        std::span<Image> targets);
void rescale_sheets_cuda(const Context& context, const SheetRescaling& pass, const Image& source,
                         std::span<Image> targets);

}  // namespace tubula
