#include "tubula/segment/airway/fan.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/segment/airway/fan.cpp"
#include <hwy/foreach_target.h>

#include "tubula/filters/section/fan_lanes.hpp"

TUBULA_LANES_BEGIN

HWY_INLINE Lane airway_values(const SectionProbe& probe, const airway::Fan& fan, Index first_ray,
                              const Vec3f& centre, float distance) {
  const auto from = [&](const Vec3f& start) TUBULA_LANE_LAMBDA {
    const auto along = [&](int axis) TUBULA_LANE_LAMBDA {
      return MulAdd(load(&fan.directions[axis][first_ray]), Splat(distance), Splat(start[axis]));
    };
    return sample_lanes(probe, {along(0), along(1), along(2)});
  };
  return (from(centre - fan.along) + from(centre + fan.along)) * Splat(0.5F);
}

airway::Hits cast_airway_fan(const SectionProbe& probe, const airway::Fan& fan, const Vec3f& centre,
                             float lumen) {
  using airway::kWallRays;
  constexpr int kNarrowSteps = 16;
  constexpr int kWideSteps = 64;
  const float penalty_per_mm =
      fan.wide ? kWallRays.wide_penalty_hu_per_mm : kWallRays.narrow_penalty_hu_per_mm;
  airway::Hits hits{};
  for (Index first = 0; first < airway::kSectionRays; first += kLanes) {
    Lane rises[kWideSteps + 1];
    Lane height = rises[0] = Splat(0);
    Lane crest = Splat(0);
    LaneMask going = Splat(1) > Splat(0);
    int steps = 0;
    while (steps < (fan.wide ? kWideSteps : kNarrowSteps)) {
      const float distance = static_cast<float>(steps + 1) * kWallRays.step_mm;
      const float penalty = penalty_per_mm * std::max(distance - kWallRays.free_radius_mm, 0.0F);
      going = And(going, Splat(-lumen - penalty) > height);
      if (!Any(going)) break;
      const Lane rise = rises[++steps] =
          Min(airway_values(probe, fan, first, centre, distance), Splat(0)) - Splat(lumen);
      // What lies behind a clear wall is another structure.
      const LaneMask is_past = And(crest > Splat(kWallRays.clear_wall * fan.min_wall_contrast),
                                   rise < Splat(kWallRays.past_wall_share) * crest);
      going = And(going, Not(is_past));
      const LaneMask is_higher = And(going, rise - Splat(penalty) > height);
      height = IfThenElse(is_higher, rise - Splat(penalty), height);
      crest = IfThenElse(is_higher, rise, crest);
    }
    const Lane half = crest * Splat(0.5F);
    Lane radius = Splat(0);
    LaneMask is_inside = crest > Splat(0);
    for (int k = 1; k <= steps && Any(is_inside); ++k) {
      const LaneMask crosses = And(is_inside, rises[k] >= half);
      radius = IfThenElse(
          crosses, Splat(static_cast<float>(k)) - (rises[k] - half) / (rises[k] - rises[k - 1]), radius);
      is_inside = And(is_inside, Not(crosses));
    }
    store(height, &hits.heights[first]);
    store(radius * Splat(kWallRays.step_mm), &hits.radii[first]);
  }
  return hits;
}

void sample_airway_ring(const SectionProbe& probe, const airway::Fan& fan, const Vec3f& centre, float radius,
                        float* values) {
  for (Index first = 0; first < airway::kSectionRays; first += kLanes)
    store(airway_values(probe, fan, first, centre, radius), values + first);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(cast_airway_fan);
HWY_EXPORT(sample_airway_ring);

airway::Hits airway::cast_fan(const SectionProbe& probe, const Fan& fan, const Vec3f& centre, float lumen) {
  return HWY_DYNAMIC_DISPATCH(cast_airway_fan)(probe, fan, centre, lumen);
}

void airway::sample_ring(const SectionProbe& probe, const Fan& fan, const Vec3f& centre, float radius,
                         float* values) {
  HWY_DYNAMIC_DISPATCH(sample_airway_ring)(probe, fan, centre, radius, values);
}

}  // namespace tubula
#endif
