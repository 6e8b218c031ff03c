// From a photograph to how much darker than its surroundings each working pixel is.
#if defined(TUBULA_SEGMENT_RETINA_CONTRAST_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_SEGMENT_RETINA_CONTRAST_LANES
#undef TUBULA_SEGMENT_RETINA_CONTRAST_LANES
#else
#define TUBULA_SEGMENT_RETINA_CONTRAST_LANES
#endif

#include "tubula/filters/smooth/plane_lanes.hpp"
#include "tubula/segment/fundus/retina_backend.hpp"

TUBULA_LANES_BEGIN

/// The distance from the field's centre, as a share of the way to its outline.
TUBULA_LANE_FUNCTION Lane outline_share(const float* outline, Lane x, Lane y) {
  constexpr float kQuarter = FieldOfView::kRays / 4.0F;
  const Lane length = Abs(x) + Abs(y) + Splat(1e-6F);
  const Lane ray = (Splat(2) - CopySign(Splat(1) + x / length, y)) * Splat(kQuarter);
  const Lane before = clamped(Floor(ray), 0, 4 * kQuarter - 1);
  const Lane first = gather(outline, before);
  return length * MulAdd(gather(outline + 1, before) - first, ray - before, first);
}

/// Carries the values at the field's outline outward, so that filters see no edge. `inside` gets 1 and 0.
inline void pad_field(const Context& context, const RetinaPlan& plan, const Plane& green, const Plane& padded,
                      const Plane& inside) {
  const float* outline = plan.outline;
  const Vec3f centre = plan.centre;
  for_each_lane(
      context, "pad the field", padded.box(), TUBULA_AT_PIXELS {
        const Lane across = columns_from(x) - Splat(centre.x);
        const Lane down = Splat(static_cast<float>(y) - centre.y);
        const Lane share = outline_share(outline, across, down);
        const Lane shrink = Splat(1) / Max(share, Splat(1));
        const Lane column = Floor(MulAdd(across, shrink, Splat(centre.x + 0.5F)));
        const Lane row = Floor(MulAdd(down, shrink, Splat(centre.y + 0.5F)));
        store(gather(green.data, MulAdd(row, Splat(static_cast<float>(green.width)), column)),
              padded.at(x, y));
        store(IfThenElseZero(share < Splat(1), Splat(1)), inside.at(x, y));
      });
}

/// The median of each square of `source` whose first pixel is at the same place as one of `target`.
template <int kSide>
void window_medians(const Context& context, const Plane& source, const Plane& target) {
  for_each_lane(
      context, "background", target.box(), TUBULA_AT_PIXELS {
        const auto fold = [&](Lane result, const auto& step) TUBULA_LANE_LAMBDA {
          for (int row = 0; row < kSide; ++row) {
            for (int column = 0; column < kSide; ++column)
              result = step(result, load(source.at(x + column, y + row)));
          }
          return result;
        };
        const Lane first = load(source.at(x, y));
        Lane low = fold(first, [](Lane least, Lane value) TUBULA_LANE_LAMBDA { return Min(least, value); });
        Lane high = fold(first, [](Lane most, Lane value) TUBULA_LANE_LAMBDA { return Max(most, value); });
        for (int halving = 0; halving < 9; ++halving) {
          const Lane middle = (low + high) * Splat(0.5F);
          const Lane below = fold(Splat(0), [&](Lane count, Lane value) TUBULA_LANE_LAMBDA {
            return count + IfThenElseZero(value < middle, Splat(1));
          });
          const LaneMask too_high = below > Splat(kSide * kSide / 2.0F);
          low = IfThenElse(too_high, low, middle);
          high = IfThenElse(too_high, middle, high);
        }
        store((low + high) * Splat(0.5F), target.at(x, y));
      });
}

/// A median over 36 pixels: it ignores the widest vessel, and follows the edges of the optic disc.
inline void estimate_background(const Context& context, const Plane& green, const Plane& background) {
  constexpr int kReach = 4;
  const Planes medians(context, green.width / kBackgroundStep, green.height / kBackgroundStep);
  const Planes coarse(context, medians[0].width + 2 * kReach, medians[0].height + 2 * kReach);
  const AxisMapping to_fine{(kBackgroundStep - 1) / 2.0F, kBackgroundStep};
  const AxisMapping with_border{to_fine.to_source(-kReach), kBackgroundStep};
  resample(context, green, {with_border, with_border}, coarse[0]);
  window_medians<2 * kReach + 1>(context, coarse[0], medians[0]);
  resample(context, medians[0], {to_fine.inverse(), to_fine.inverse()}, background);
}

/// `scratch` is overwritten.
inline void find_contrast(const Context& context, const RetinaPlan& plan, const Plane& contrast,
                          const Plane& inside, const Plane& scratch) {
  resample(context, plan.green, plan.to_photograph, scratch);
  pad_field(context, plan, scratch, contrast, inside);
  estimate_background(context, contrast, scratch);
  const float dimness = plan.dimness;
  for_each_lane(
      context, "flatten", contrast.box(), TUBULA_AT_PIXELS {
        const Lane background = load(scratch.at(x, y));
        store((background - load(contrast.at(x, y))) / (Abs(background) + Splat(dimness)), contrast.at(x, y));
      });
}

TUBULA_LANES_END

#endif
