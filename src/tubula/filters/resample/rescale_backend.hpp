#pragma once

#include <cstdint>

#include "tubula/compute/context.hpp"

namespace tubula {

/// From a new index to the old ones, along one axis.
struct AxisMapping {
  int old_size = 1;
  int new_size = 1;
  float origin = 0;
  float step = 1;

  constexpr float footprint() const { return step > 1 ? step : 1; }
  /// Where the footprint of new index 0 starts, if old voxel i reaches from i to i + 1.
  constexpr float start() const { return origin + (1 - footprint()) / 2; }
};

/// Along y or z: each of `sheets` is a stack of rows of `length` values. One of the images may be uint8, and
/// a uint8 target gets whether the value is above 0.
struct RowRescaling {
  AxisMapping axis;
  Index length = 0;
  Index sheets = 0;
};

void rescale_across_cpu(const Context& context, const RowRescaling& pass, const Image& source, Image& target);
void rescale_across_cuda(const Context& context, const RowRescaling& pass, const Image& source,
                         Image& target);

/// Along x, for one channel of floats.
void rescale_along_cpu(const Context& context, const AxisMapping& axis, const Image& source, int channel,
                       Image& target);
void rescale_along_cuda(const Context& context, const AxisMapping& axis, const Image& source, int channel,
                        Image& target);

}  // namespace tubula
