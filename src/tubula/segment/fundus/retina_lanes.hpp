// From contrast to ridges, and from ridges to a mask.
#if defined(TUBULA_SEGMENT_RETINA_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_SEGMENT_RETINA_LANES
#undef TUBULA_SEGMENT_RETINA_LANES
#else
#define TUBULA_SEGMENT_RETINA_LANES
#endif

#include "tubula/segment/fundus/retina_contrast_lanes.hpp"

TUBULA_LANES_BEGIN

// The limits of the contrast, in its standard deviations.
inline constexpr float kBrightest = -0.5F;
inline constexpr float kDarkest = 3.5F;
/// What is taken off each scale's ridges, in units of their noise.
inline constexpr float kNoiseFloor = 1.5F;
/// The response is that of the strongest scale, plus this share of all.
inline constexpr float kSumShare = 0.3F;
// Hysteresis, in standard deviations of the response above its mean.
inline constexpr float kLowThreshold = 0.42F;
inline constexpr float kHighThreshold = 2.5F;

struct Moments {
  double weight = 0;
  float mean = 0;
  float deviation = 0;
};

/// Of `values` where `weights` is 1, within the margin. Columns are summed in bands, and those on the host,
/// so the order of the sums is the same everywhere.
inline Moments moments_of(const Context& context, const Plane& values, const Plane& weights, int margin) {
  constexpr int kBands = 8;
  const Planes sums(context, values.width - 2 * margin, 3 * kBands);
  const Plane bands = sums[0];
  const int rows = values.height - 2 * margin;
  for_each_lane(
      context, "moments", {0, 0, bands.width, kBands}, TUBULA_AT_PIXELS {
        Lane count = Splat(0);
        Lane sum = Splat(0);
        Lane squares = Splat(0);
        for (int row = rows * y / kBands; row < rows * (y + 1) / kBands; ++row) {
          const Lane weight = load(weights.at(margin + x, margin + row));
          const Lane value = load(values.at(margin + x, margin + row)) * weight;
          count = count + weight;
          sum = sum + value;
          squares = MulAdd(value, value, squares);
        }
        store(count, bands.at(x, y));
        store(sum, bands.at(x, kBands + y));
        store(squares, bands.at(x, 2 * kBands + y));
      });
  const std::vector<float> partial = sums.values().to_vector(context);
  const std::size_t third = partial.size() / 3;
  std::array<double, 3> totals{};
  for (std::size_t i = 0; i < third; ++i) {
    for (std::size_t k = 0; k < 3; ++k) totals[k] += partial[k * third + i];
  }
  const double mean = totals[1] / std::max(totals[0], 1.0);
  const double variance = totals[2] / std::max(totals[0], 1.0) - mean * mean;
  return {totals[0], static_cast<float>(mean), static_cast<float>(std::sqrt(std::max(variance, 0.0)))};
}

struct RetinaPlanes {
  Plane contrast;
  Plane inside;
  Plane smooth, slope, bend;  ///< The contrast, filtered along x.
  Plane ridge;
  Plane roughness;  ///< The logarithm of the difference between the two curvatures.
  Plane strongest;
  Plane sum;
};

/// Keeps the gaps between bright lesions from passing for vessels, and haemorrhages from drowning them.
inline void limit_contrast(const Context& context, const RetinaPlanes& planes, int margin) {
  const Plane contrast = planes.contrast;
  const float deviation = moments_of(context, contrast, planes.inside, margin).deviation;
  const float low = kBrightest * deviation;
  const float high = kDarkest * deviation;
  for_each_lane(
      context, "limit contrast", contrast.box(),
      TUBULA_AT_PIXELS { store(clamped(load(contrast.at(x, y)), low, high), contrast.at(x, y)); });
}

inline void find_ridges(const Context& context, const RetinaPlanes& planes, const RidgeKernel& kernel,
                        int margin) {
  const PixelBox box = planes.contrast.box(margin);
  const PixelBox taller{box.left, box.top - kernel.radius, box.right, box.bottom + kernel.radius};
  for_each_lane(
      context, "ridges along x", taller, TUBULA_AT_PIXELS {
        const float* middle = planes.contrast.at(x, y);
        Lane smooth = load(middle) * Splat(kernel.smooth[0]);
        Lane slope = Splat(0);
        Lane bend = load(middle) * Splat(kernel.bend[0]);
        for (int k = 1; k <= kernel.radius; ++k) {
          const Lane after = load(middle + k);
          const Lane before = load(middle - k);
          smooth = MulAdd(after + before, Splat(kernel.smooth[k]), smooth);
          slope = MulAdd(after - before, Splat(kernel.slope[k]), slope);
          bend = MulAdd(after + before, Splat(kernel.bend[k]), bend);
        }
        store(smooth, planes.smooth.at(x, y));
        store(slope, planes.slope.at(x, y));
        store(bend, planes.bend.at(x, y));
      });
  for_each_lane(
      context, "ridges along y", box, TUBULA_AT_PIXELS {
        Lane xx = load(planes.bend.at(x, y)) * Splat(kernel.smooth[0]);
        Lane xy = Splat(0);
        Lane yy = load(planes.smooth.at(x, y)) * Splat(kernel.bend[0]);
        for (int k = 1; k <= kernel.radius; ++k) {
          xx = MulAdd(load(planes.bend.at(x, y + k)) + load(planes.bend.at(x, y - k)),
                      Splat(kernel.smooth[k]), xx);
          xy = MulAdd(load(planes.slope.at(x, y + k)) - load(planes.slope.at(x, y - k)),
                      Splat(kernel.slope[k]), xy);
          yy = MulAdd(load(planes.smooth.at(x, y + k)) + load(planes.smooth.at(x, y - k)),
                      Splat(kernel.bend[k]), yy);
        }
        const Lane mean = (xx + yy) * Splat(-0.5F);
        const Lane half = (xx - yy) * Splat(0.5F);
        const Lane spread = Sqrt(MulAdd(half, half, xy * xy));
        // A spot curves both ways, and counts half.
        store(mean + spread - Max(mean - spread, Splat(0)) * Splat(0.5F), planes.ridge.at(x, y));
        store(Log2(spread + Splat(1e-6F)), planes.roughness.at(x, y));
      });
}

/// Adds what of this scale's ridges rises above its noise to the response, which is left in `ridge`.
/// Returns that noise.
inline float add_scale(const Context& context, const RetinaPlanes& planes, float weight, int margin) {
  // Vessels are too few to move a geometric mean by much.
  const float noise = std::exp2(moments_of(context, planes.roughness, planes.inside, margin).mean);
  const float least = kNoiseFloor * noise;
  for_each_lane(
      context, "add a scale", planes.ridge.box(margin), TUBULA_AT_PIXELS {
        const Lane ridge = Max(load(planes.ridge.at(x, y)) - Splat(least), Splat(0)) * Splat(weight);
        const Lane strongest = Max(load(planes.strongest.at(x, y)), ridge);
        const Lane sum = load(planes.sum.at(x, y)) + ridge;
        store(strongest, planes.strongest.at(x, y));
        store(sum, planes.sum.at(x, y));
        store(MulAdd(sum, Splat(kSumShare), strongest), planes.ridge.at(x, y));
      });
  return noise * weight;
}

/// Clears `inside` where the user's mask covers less than half a pixel.
inline void confine(const Context& context, const RetinaPlan& plan, const Plane& inside,
                    const Plane& scratch) {
  resample(context, plan.within, plan.to_photograph, scratch);
  for_each_lane(
      context, "confine", inside.box(), TUBULA_AT_PIXELS {
        store(IfThenElseZero(load(scratch.at(x, y)) > Splat(0.5F), load(inside.at(x, y))), inside.at(x, y));
      });
}

inline Candidates find_candidates(const Context& context, const RetinaPlan& plan) {
  const Planes memory(context, plan.width, plan.height, 9, Fill::zeros);
  const RetinaPlanes planes{memory[0], memory[1], memory[2], memory[3], memory[4],
                            memory[5], memory[6], memory[7], memory[8]};
  find_contrast(context, plan, planes.contrast, planes.inside, planes.smooth);
  limit_contrast(context, planes, plan.margin);
  float noise = 0;
  for (const RidgeKernel& kernel : plan.kernels) {
    find_ridges(context, planes, kernel, plan.margin);
    noise += add_scale(context, planes, kernel.weight, plan.margin);
  }
  const Moments response = moments_of(context, planes.ridge, planes.inside, plan.margin);
  const float unit = std::max(response.deviation, 1e-4F);
  // With few vessels the response has little spread, and noise and halos would be scaled up to look like
  // them. The mean square over the mean is a typical vessel's response, however few there are.
  const float typical =
      response.mean + response.deviation * response.deviation / std::max(response.mean, 1e-9F);
  const float low = std::max({response.mean + kLowThreshold * unit, 1.3F * noise, 0.3F * typical});
  const float high = (std::max({response.mean + kHighThreshold * unit, 5 * noise, low}) - low) / unit;

  const Geometry geometry{.size = {plan.width, plan.height, 1}, .units = Units::pixels};
  Candidates found{allocate_image(context, geometry, PixelType::uint8),
                   allocate_image(context, geometry, PixelType::uint8),
                   Planes(context, plan.width, plan.height), response.weight};
  if (plan.within.first != nullptr) {
    confine(context, plan, planes.inside, planes.smooth);
    found.pixels = moments_of(context, planes.inside, planes.inside, plan.margin).weight;
  }
  const Plane excess = found.excess[0];
  std::uint8_t* weak = found.weak.data<std::uint8_t>();
  std::uint8_t* strong = found.strong.data<std::uint8_t>();
  for_each_lane(
      context, "threshold", excess.box(), TUBULA_AT_PIXELS {
        const Lane value =
            IfThenElse(load(planes.inside.at(x, y)) > Splat(0),
                       (load(planes.ridge.at(x, y)) - Splat(low)) * Splat(1 / unit), Splat(-1));
        store(value, excess.at(x, y));
        store_flags(value > Splat(0), weak + y * excess.width + x, kWidestLane);
        store_flags(value > Splat(high), strong + y * excess.width + x, kWidestLane);
      });
  return found;
}

/// The mask's margin is unset and wider than the reach.
inline void measure_depths(const Context& context, const Channel& mask, float unit, const Plane& depths) {
  constexpr int kReach = 12;
  const Planes scratch(context, mask.width, mask.height, 1, Fill::zeros);
  const Plane along_x = scratch[0];
  for_each_lane(
      context, "depths", depths.box(),
      TUBULA_AT_PIXELS { store(load_channel(mask, x, y) * Splat(kReach * kReach), depths.at(x, y)); });
  for (const bool last : {false, true}) {
    const Plane source = last ? along_x : depths;
    const Plane target = last ? depths : along_x;
    const int stride = last ? source.width : 1;
    for_each_lane(
        context, "depths", depths.box(kWidestLane), TUBULA_AT_PIXELS {
          const float* middle = source.at(x, y);
          Lane least = load(middle);
          for (int k = 1; k < kReach && Any(least > Splat(static_cast<float>(k * k))); ++k)
            least = Min(least, Min(load(middle - k * stride), load(middle + k * stride)) +
                                   Splat(static_cast<float>(k * k)));
          // A whole number times the unit must not come out a little short: thinning rounds depths down.
          store(last ? Sqrt(least) * Splat(unit * 1.000001F) : least, target.at(x, y));
        });
  }
}

inline void enlarge_mask(const Context& context, const VesselMap& map, const Channel& within, Image& mask) {
  const Plane excess = map.excess[0];
  const Channel kept = channel_of(map.mask);
  const Planes memory(context, excess.width, excess.height);
  const Plane settled = memory[0];
  for_each_lane(
      context, "settle the response", excess.box(), TUBULA_AT_PIXELS {
        const Lane value = load(excess.at(x, y));
        const LaneMask set = load_channel(kept, x, y) > Splat(0);
        const LaneMask above = value > Splat(0);
        store(IfThenElse(set, IfThenElse(above, value, Splat(0.3F)), IfThenElse(above, Splat(-0.3F), value)),
              settled.at(x, y));
      });

  const int width = static_cast<int>(mask.geometry().size.x);
  const PlaneMapping mapping = map.to_photograph.inverse();
  const Planes stretched(context, excess.width, static_cast<int>(mask.geometry().size.y));
  const Plane rows = stretched[0];
  resample_rows(context, settled, mapping.y, rows);
  std::uint8_t* pixels = mask.data<std::uint8_t>();
  for_each_lane(
      context, "enlarge the mask", {0, 0, width, rows.height}, TUBULA_AT_PIXELS {
        LaneMask set = resampled(rows.at(0, y), rows.width, mapping.x, x) > Splat(0);
        if (within.first != nullptr) set = And(set, load_channel(within, x, y) > Splat(0));
        store_flags(set, pixels + static_cast<Index>(y) * width + x, width - x);
      });
}

TUBULA_LANES_END

#endif
