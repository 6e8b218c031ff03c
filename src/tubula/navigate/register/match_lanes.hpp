// How bright a virtual view is under a given light, and how that changes with the pose and with the light.
#if defined(TUBULA_NAVIGATE_MATCH_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_NAVIGATE_MATCH_LANES
#undef TUBULA_NAVIGATE_MATCH_LANES
#else
#define TUBULA_NAVIGATE_MATCH_LANES
#endif

#include "tubula/navigate/register/match_backend.hpp"
#include "tubula/render/rays/lanes.hpp"

TUBULA_LANES_BEGIN
namespace match {

using rays::Triple;

inline constexpr float kLog2E = 1.442695F;
inline constexpr float kUsualDistance = 15;
/// Scattered light reaches a wall that is seen edge-on.
inline constexpr float kScatter = 0.15F;

struct Shade {
  Lane brightness;
  Lane nearness;
  Lane by_light[term::count - kPoseTerms];
  Triple by_shift;  ///< At a fixed place on the wall: the lamp moves with the camera.
};

TUBULA_LANE_FUNCTION Shade shade(const MatchJob& job, int view, int cell) {
  const Light& light = job.lights[view];
  const float* normals = job.normals + Index{3} * view * job.cells + cell;
  const Triple normal{load(normals), load(normals + job.cells), load(normals + 2 * job.cells)};
  const Lane depth = Min(Max(load(job.depth + Index{view} * job.cells + cell), Splat(0.2F)), Splat(200));
  const Lane x = load(job.gaze_x + cell);
  const Lane y = load(job.gaze_y + cell);
  const Triple from_lamp{x * depth - Splat(light[term::lamp_x]), y * depth - Splat(light[term::lamp_y]),
                         depth};
  const Lane per_distance = ReciprocalSqrt(rays::inner(from_lamp, from_lamp));
  const Triple beam = rays::scaled(from_lamp, per_distance);

  const Lane far = Neg(Log2(per_distance * Splat(kUsualDistance)));
  const Lane cosine = rays::bounded(rays::inner(normal, beam));
  // The floor keeps the 16th power clear of slow denormal numbers.
  Lane gloss = Max(cosine, Splat(0.4F));
  for (int i = 0; i < 4; ++i) gloss = gloss * gloss;
  const Lane aside = Splat(1) - Splat(1) / MulAdd(x, x, MulAdd(y, y, Splat(1)));
  const Lane features[] = {Splat(1), far,   far * far, Log2(cosine + Splat(kScatter)),
                           cosine,   gloss, aside,     aside * aside};
  Lane exponent = Splat(0);
  for (int i = term::gain; i < term::black; ++i)
    exponent = MulAdd(features[i - term::gain], Splat(light[i]), exponent);

  const Lane lit = Exp2(Min(Max(exponent, Splat(-12)), Splat(6)));
  const Lane black = Splat(kDarkness) * Exp2(Splat(light[term::black]));
  const Lane level = Log2(lit + black);
  const Lane response = MulAdd(level, Splat(2 * light[term::tone_bend]), Splat(1)) / (lit + black);
  const Lane by_exponent = response * lit;

  const Lane by_distance =
      Splat(kLog2E) * MulAdd(far, Splat(2 * light[term::falloff_bend]), Splat(light[term::falloff]));
  const Lane by_cosine = Splat(kLog2E * light[term::slant]) / (cosine + Splat(kScatter)) +
                         MulAdd(gloss, Splat(16 * light[term::gloss]), Splat(light[term::facing]));
  Shade result;
  result.brightness = MulAdd(level * level, Splat(light[term::tone_bend]), level);
  result.nearness = Splat(1) / depth;
  result.by_shift =
      rays::scaled(rays::moved(rays::scaled(normal, by_cosine), beam, by_distance - by_cosine * cosine),
                   Neg(by_exponent * per_distance));
  for (int i = term::gain; i < term::black; ++i)
    result.by_light[i - kPoseTerms] = features[i - term::gain] * by_exponent;
  result.by_light[term::black - kPoseTerms] = response * black;
  result.by_light[term::tone_bend - kPoseTerms] = level * level;
  result.by_light[term::lamp_x - kPoseTerms] = result.by_shift.x;
  result.by_light[term::lamp_y - kPoseTerms] = result.by_shift.y;
  return result;
}

/// The first pass, over all cells of one view's planes.
TUBULA_LANE_FUNCTION void light_cells(const MatchJob& job, int view, int cell, float* planes) {
  const Shade lit = shade(job, view, cell);
  const auto put = [&](int plane, Lane value)
                       TUBULA_LANE_LAMBDA { store(value, planes + plane * job.cells + cell); };
  put(term::shift, lit.by_shift.x);
  put(term::shift + 1, lit.by_shift.y);
  put(term::shift + 2, lit.by_shift.z);
  for (int axis = 0; axis < 3; ++axis) put(term::turn + axis, Splat(0));
  for (int i = kPoseTerms; i < term::count; ++i) put(i, lit.by_light[i - kPoseTerms]);
  put(kResidualPlane, load(job.seen + cell) - lit.brightness);
  put(kBrightnessPlane, lit.brightness);
  put(kNearnessPlane, lit.nearness);
}

/// The second pass, over all rows but the first and last. When the camera moves, the picture flows as its
/// depth says, so the derivatives by the pose need no further view.
TUBULA_LANE_FUNCTION void flow_cells(const MatchJob& job, int view, int cell, float* planes) {
  const Light& light = job.lights[view];
  const auto at = [&](int plane, int step)
                      TUBULA_LANE_LAMBDA { return load(planes + plane * job.cells + cell + step); };
  const Lane x = load(job.gaze_x + cell);
  const Lane y = load(job.gaze_y + cell);
  // The vignette stays where it is.
  const Lane ahead = Splat(1) / MulAdd(x, x, MulAdd(y, y, Splat(1)));
  const Lane vignette =
      Splat(2) * ahead * ahead * at(term::gain, 0) *
      MulAdd(Splat(1) - ahead, Splat(2 * light[term::vignette_bend]), Splat(light[term::vignette]));
  const auto slope = [&](int step, Lane gaze, Lane& times_nearness) TUBULA_LANE_LAMBDA {
    const auto half = [&](int from, int to) TUBULA_LANE_LAMBDA {
      return (at(kBrightnessPlane, to) - at(kBrightnessPlane, from)) * Splat(job.focal / 2) -
             vignette * gaze * Splat(0.5F);
    };
    // An edge moves with its nearer side.
    const Lane here = at(kNearnessPlane, 0);
    times_nearness = half(-step, 0) * Max(here, at(kNearnessPlane, -step)) +
                     half(0, step) * Max(here, at(kNearnessPlane, step));
    return half(-step, 0) + half(0, step);
  };
  Lane near_x;
  Lane near_y;
  const Lane along_x = slope(1, x, near_x);
  const Lane along_y = slope(job.width, y, near_y);
  const Lane outward = MulAdd(along_x, x, along_y * y);
  const Lane flows[] = {near_x,
                        near_y,
                        Neg(MulAdd(near_x, x, near_y * y)),
                        Neg(MulAdd(outward, y, along_y)),
                        MulAdd(outward, x, along_x),
                        along_y * x - along_x * y};
  for (int i = 0; i < kPoseTerms; ++i) store(at(i, 0) + flows[i], planes + i * job.cells + cell);
}

/// Sobel's slopes of a plane, and the value itself.
TUBULA_LANE_FUNCTION Triple slopes_at(const float* cell, int width) {
  const Lane falling = load(cell + width + 1) - load(cell - width - 1);
  const Lane rising = load(cell - width + 1) - load(cell + width - 1);
  return {MulAdd(load(cell + 1) - load(cell - 1), Splat(2), falling + rising) * Splat(0.125F),
          MulAdd(load(cell + width) - load(cell - width), Splat(2), falling - rising) * Splat(0.125F),
          load(cell)};
}

/// The third pass, over all rows but two at either end. Each factor gets three weighted values, `pitch`
/// apart, and the next factor's follow `stride` later. Slopes count most, because the wall's own colour and
/// what the light's model lacks change slowly.
TUBULA_LANE_FUNCTION void weigh_cells(const MatchJob& job, int cell, const float* planes, float* factors,
                                      int pitch, int stride) {
  const Triple misfit = slopes_at(planes + kResidualPlane * job.cells + cell, job.width);
  const Lane excess =
      MulAdd(MulAdd(misfit.x, misfit.x, misfit.y * misfit.y), Splat(job.per_outlier), Splat(1));
  const Lane weight = load(job.weights + cell) * Sqrt(ReciprocalSqrt(excess));
  for (int i = 0; i < kFactors; ++i) {
    const Triple values = rays::scaled(slopes_at(planes + i * job.cells + cell, job.width), weight);
    store(values.x, factors + i * stride);
    store(values.y, factors + i * stride + pitch);
    store(values.z * Splat(job.plain_share), factors + i * stride + 2 * pitch);
  }
}

TUBULA_LANE_FUNCTION Lane in_bins(Lane brightness) {
  return rays::bounded((brightness - Splat(kDarkestBin)) * Splat(kBinsPerDoubling), kBins - 1.001F);
}

/// The bytes of a pixel, and of the next.
TUBULA_LANE_FUNCTION Triple bytes_at(const std::uint8_t* frame, const std::int32_t* offsets) {
#ifdef HWY_TARGET_INCLUDE
  const hn::RebindToSigned<LaneTag> integers;
  std::int32_t words[kLanes];
  for (Index i = 0; i < kLanes; ++i) std::memcpy(&words[i], frame + offsets[i], sizeof(words[i]));
  const auto all = hn::LoadU(integers, words);
  const auto byte = [&](auto shifted) TUBULA_LANE_LAMBDA {
    return hn::ConvertTo(LaneTag(), And(shifted, hn::Set(integers, 255)));
  };
  return {byte(all), byte(hn::ShiftRight<8>(all)), byte(hn::ShiftRight<16>(all))};
#else
  const std::uint8_t* pixel = frame + *offsets;
  return {static_cast<float>(pixel[0]), static_cast<float>(pixel[1]), static_cast<float>(pixel[2])};
#endif
}

TUBULA_LANE_FUNCTION void pool_cells(const PoolJob& job, int cell) {
  Lane sum = Splat(0);
  Lane count = Splat(0);
  for (int i = 0; i < job.samples; ++i) {
    const Lane grey =
        rays::inner(bytes_at(job.frame, job.offsets + i * job.cells + cell), rays::splat(job.mix));
    sum = sum + IfThenElseZero(grey < Splat(kGlare), grey);
    count = count + IfThenElseZero(grey < Splat(kGlare), Splat(1));
  }
  store(IfThenElse(count > Splat(0), sum / Max(count, Splat(1)), Splat(kGlare)), job.greys + cell);
  store(count * Splat(1.0F / static_cast<float>(job.samples)), job.shares + cell);
}

}  // namespace match
TUBULA_LANES_END

#endif
