#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/portable.hpp"
#include "tubula/segment/tubes/paint.hpp"

namespace tubula {

struct PaintTarget {
  Grid<const float> values;
  Grid<std::uint8_t> mask;
  Vec3f spacing;
};

/// The part of a stroke that can reach the voxels looked at so far, as shares of its length.
struct StrokePart {
  float begin = 0;
  float end = 1;

  /// What of it can also reach the plane at `place` on `axis`.
  TUBULA_PORTABLE StrokePart near(const Stroke& stroke, int axis, float place) const {
    const float run = stroke.to[axis] - stroke.from[axis];
    if (fabsf(run) < 1e-3F * stroke.reach) return *this;
    const float middle = (place - stroke.from[axis]) / run;
    const float half = stroke.reach / fabsf(run);
    return {std::max(begin, middle - half), std::min(end, middle + half)};
  }
};

struct IndexRange {
  Index begin;
  Index end;
};

/// The indices on `axis` that a part of a stroke can reach.
TUBULA_PORTABLE IndexRange reached(const PaintTarget& target, const Stroke& stroke, const StrokePart& part,
                                   int axis) {
  const float run = stroke.to[axis] - stroke.from[axis];
  const float a = stroke.from[axis] + run * part.begin;
  const float b = stroke.from[axis] + run * part.end;
  const float begin = ceilf((std::min(a, b) - stroke.reach) / target.spacing[axis]);
  const float end = floorf((std::max(a, b) + stroke.reach) / target.spacing[axis]) + 1;
  return {static_cast<Index>(std::max(0.0F, begin)),
          static_cast<Index>(std::min(static_cast<float>(target.mask.size[axis]), end))};
}

void paint_cpu(const Context& context, const PaintTarget& target, const Buffer<Stroke>& strokes);
void paint_cuda(const Context& context, const PaintTarget& target, const Buffer<Stroke>& strokes);

}  // namespace tubula
