// Follows rays through a lumen to its wall, with a lane for each.
#if defined(TUBULA_FILTERS_RAYS_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_RAYS_LANES
#undef TUBULA_FILTERS_RAYS_LANES
#else
#define TUBULA_FILTERS_RAYS_LANES
#endif

#include "tubula/filters/section/fan_lanes.hpp"

TUBULA_LANES_BEGIN

/// How far each goes before the value falls below `level`, and at most `reach`.
TUBULA_FAN_FUNCTION Lane length_in_lumen(const SectionProbe& probe, const LaneVector& from,
                                         const LaneVector& direction, Lane level, Lane reach) {
  Lane previous = sample_lanes(probe, from);
  Lane length = IfThenElseZero(previous >= level, reach);
  for (float reached = 0; Any(Splat(reached) < length);) {
    const LaneMask going = Splat(reached) < length;
    // Far away, a share of the length is exact enough.
    const float step = std::max(probe.blur, reached / 16);
    reached += step;
    const Lane value = sample_lanes(
        probe, {MulAdd(direction.x, Splat(reached), from.x), MulAdd(direction.y, Splat(reached), from.y),
                MulAdd(direction.z, Splat(reached), from.z)});
    const Lane wall = Splat(reached) - Splat(step) * (level - value) / (previous - value);
    length = IfThenElse(And(going, value < level), Min(wall, length), length);
    previous = value;
  }
  return length;
}

TUBULA_LANES_END

#endif
