// The formulas that make a view, each for the lanes that start at one pixel.
#if defined(TUBULA_NAVIGATE_TRACKER_VIEW_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_NAVIGATE_TRACKER_VIEW_LANES
#undef TUBULA_NAVIGATE_TRACKER_VIEW_LANES
#else
#define TUBULA_NAVIGATE_TRACKER_VIEW_LANES
#endif

#include "tubula/navigate/track/view.hpp"
#include "tubula/render/rays/lanes.hpp"

TUBULA_LANES_BEGIN
namespace views {

using namespace tracking;

#ifdef HWY_TARGET_INCLUDE
/// Every second value from `source` on, and those between them.
TUBULA_LANE_FUNCTION void load_pairs(const float* source, Lane& even, Lane& odd) {
  hn::LoadInterleaved2(LaneTag(), source, even, odd);
}
#else
TUBULA_LANE_FUNCTION void load_pairs(const float* source, Lane& even, Lane& odd) {
  even = source[0];
  odd = source[1];
}
#endif

/// The values at `at` and just after it. Fetching both as one 64-bit word halves the loads.
TUBULA_LANE_FUNCTION void gather_pairs(const float* data, rays::Offsets at, Lane& first, Lane& second) {
#if defined(HWY_TARGET_INCLUDE) && HWY_TARGET <= HWY_AVX2
  const hn::Repartition<std::int64_t, LaneTag> words;
  const hn::Rebind<std::int32_t, decltype(words)> half;
  const auto bytes = hn::ShiftLeft<2>(at);
  const auto* base = reinterpret_cast<const std::int64_t*>(data);
  const Lane low = BitCast(LaneTag(), GatherOffset(words, base, PromoteTo(words, LowerHalf(half, bytes))));
  const Lane high = BitCast(LaneTag(), GatherOffset(words, base, PromoteTo(words, UpperHalf(half, bytes))));
  first = ConcatEven(LaneTag(), high, low);
  second = ConcatOdd(LaneTag(), high, low);
#else
  first = rays::gather(data, at);
  second = rays::gather(data + 1, at);
#endif
}

/// Only white is as bright as this: lit mucosa stays red.
inline constexpr float kGlint = 238;

TUBULA_LANE_FUNCTION Lane luminance_of(Lane red, Lane green, Lane blue) {
  return MulAdd(red, Splat(0.299F), MulAdd(green, Splat(0.587F), blue * Splat(0.114F)));
}

/// The luminance up to which a pixel is masked. A recorder's black is often a noisy dark grey, which the
/// frame's corners then show. One of them may hold text.
TUBULA_LANE_FUNCTION float black_level(const Undistortion& work) {
  constexpr float kLightestSurround = 24;
  float lightest = 0;
  float second = 0;
  for (int corner = 0; corner < 4; ++corner) {
    const float* run =
        work.luminance + (corner / 2) * (work.rows - 1) * work.columns + (corner % 2) * (work.columns - 4);
    const float shade = (run[0] + run[1] + run[2] + run[3]) / 4;
    second = fmaxf(second, fminf(lightest, shade));
    lightest = fmaxf(lightest, shade);
  }
  if (second >= kLightestSurround) return 4;
  // In a dim frame dark corners are no surround.
  float wall = 0;
  for (int y = 3; y <= 7; y += 2) {
    for (int x = 3; x <= 7; x += 2)
      wall = fmaxf(wall, work.luminance[work.rows * y / 10 * work.columns + work.columns * x / 10]);
  }
  return fmaxf(4, fminf(second + 7, wall / 3));
}

struct Sample {
  Lane value;
  Lane least;  ///< Of the four pixels that it mixes.
  Lane most;
};

TUBULA_LANE_FUNCTION Sample bilinear(const float* plane, int width, Lane x, Lane y) {
  const Lane left = rays::round_down(x);
  const Lane top = rays::round_down(y);
  const auto at = rays::to_offsets(MulAdd(top, Splat(static_cast<float>(width)), left), 1);
  Lane a;
  Lane b;
  Lane c;
  Lane d;
  gather_pairs(plane, at, a, b);
  gather_pairs(plane + width, at, c, d);
  const Lane upper = MulAdd(b - a, x - left, a);
  const Lane lower = MulAdd(d - c, x - left, c);
  return {MulAdd(lower - upper, y - top, upper), Min(Min(a, b), Min(c, d)), Max(Max(a, b), Max(c, d))};
}

/// A glint keeps its luminance behind the minus sign, since it may be the flare.
TUBULA_LANE_FUNCTION Lane undistorted(const Undistortion& work, float black, int pixel) {
  const Lane x = load(work.table + pixel);
  const Sample sample =
      bilinear(work.luminance, work.columns, Max(x, Splat(0)), load(work.table + kViewPixels + pixel));
  const Lane lit = IfThenElse(sample.most > Splat(kGlint), Neg(sample.value), sample.value);
  return IfThenElse(Or(x < Splat(0), sample.least < Splat(black)), Splat(-1), lit);
}

/// A pixel of the next level: the mean of what is not masked under the kernel 1 3 3 1, if that is most of it.
TUBULA_LANE_FUNCTION Lane halved(const float* plane, int width, int x, int y) {
  Lane sum = Splat(0);
  Lane weight = Splat(0);
  for (int row = 0; row < 4; ++row) {
    const float* first = plane + (2 * y - 1 + row) * width + 2 * x - 1;
    Lane taps[4];
    load_pairs(first, taps[0], taps[1]);
    load_pairs(first + 2, taps[2], taps[3]);
    for (int column = 0; column < 4; ++column) {
      const Lane factor = Splat((row % 3 == 0 ? 1.0F : 3.0F) * (column % 3 == 0 ? 1.0F : 3.0F));
      sum = MulAdd(Max(taps[column], Splat(0)), factor, sum);
      weight = weight + IfThenElseZero(taps[column] > Splat(0), factor);
    }
  }
  return IfThenElse(weight > Splat(0.9F * 64), sum / Max(weight, Splat(1)), Splat(-1));
}

}  // namespace views
TUBULA_LANES_END

#endif
