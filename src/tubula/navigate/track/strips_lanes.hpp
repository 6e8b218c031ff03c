// The formulas that make a strip and score its shifts.
#if defined(TUBULA_NAVIGATE_STRIPS_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_NAVIGATE_STRIPS_LANES
#undef TUBULA_NAVIGATE_STRIPS_LANES
#else
#define TUBULA_NAVIGATE_STRIPS_LANES
#endif

#include "tubula/navigate/track/ego_model_lanes.hpp"
#include "tubula/navigate/track/strips.hpp"
#include "tubula/navigate/track/view_lanes.hpp"

TUBULA_LANES_BEGIN
namespace strips {

using namespace tracking;

/// The log luminance, which is positive, at the columns with these angles. 0 where it is masked.
TUBULA_LANE_FUNCTION Lane unrolled(const Unrolling& work, bool current, const StripRow& row, Lane cosine,
                                   Lane sine) {
  // Added before the logarithm, so that the noise of dark pixels does not drown the rest.
  constexpr float kPedestal = 16;
  ego::Ray ray =
      ego::out_of(work.pole, {cosine * Splat(row.sine), sine * Splat(row.sine), Splat(row.cosine)});
  if (current)
    ray = ego::into(work.model.turned, ego::after_shift(work.model, ray, ego::nearness(work.model, ray)));

  const int size = kViewSize >> row.level;
  const float shrink = static_cast<float>(size) / kViewSize;
  const Lane zoom = Splat(work.focal * shrink) / Max(ray.z, Splat(1e-3F));
  // A ray that leaves the view lands on its rim, which is masked.
  const Lane last = Splat(static_cast<float>(size - 1));
  const Lane x = Min(Max(MulAdd(ray.x, zoom, Splat((work.centre_x + 0.5F) * shrink - 0.5F)), Splat(0)), last);
  const Lane y = Min(Max(MulAdd(ray.y, zoom, Splat((work.centre_y + 0.5F) * shrink - 0.5F)), Splat(0)), last);
  const float* plane = (current ? work.current_pyramid : work.previous_pyramid) + level_start(row.level);
  const views::Sample sample = views::bilinear(plane, size, x, y);
  return IfThenElseZero(sample.least > Splat(0), Log2(Abs(sample.value) + Splat(kPedestal)));
}

/// Along rows and along columns. Otherwise noise would outweigh the slopes of a smooth texture.
TUBULA_LANE_FUNCTION Lane smoothed(Lane before, Lane here, Lane after) {
  return MulAdd(before + after, Splat(0.25F), here * Splat(0.5F));
}

/// From the sum and the number of the unmasked values around `value`. Beside a mask the mean is lopsided,
/// which would leave an edge that never moves.
TUBULA_LANE_FUNCTION Lane detail_of(Lane value, Lane sum, Lane count) {
  constexpr float kCount = (2 * kMeanReach + 1) * (2 * kMeanReach + 1);
  // Bounding the contrast keeps the rim of a glint from outweighing the wall's texture.
  constexpr float kMostContrast = 0.4F;
  const Lane detail = value - sum * Splat(1 / kCount);
  return IfThenElseZero(count == Splat(kCount),
                        detail / MulAdd(Abs(detail), Splat(1 / kMostContrast), Splat(1)));
}

/// What the best whole shift is chosen by: the correlation, less a little for the shift's length. On a ridge
/// or a regular pattern that picks the least motion. The squares are those of the whole cell and of its
/// window.
TUBULA_LANE_FUNCTION Lane penalised_score(const StripShape& shape, Lane column, Lane row, Lane products,
                                          Lane previous_squares, Lane current_squares) {
  const Lane score = products * ReciprocalSqrt(MulAdd(previous_squares, current_squares, Splat(1e-20F)));
  return score -
         MulAdd(column, column, row * row) * Splat(0.25F / static_cast<float>(shape.reach * shape.reach));
}

/// The sums for a `Correlation`. Each pair of samples is added twice, once with either strip held still.
/// Otherwise the cell's edges would show a motion between equal frames.
struct Overlap {
  Lane products;
  Lane previous_squares;
  Lane current_squares;
  Lane previous_sum;
  Lane current_sum;
  Lane count;
};

TUBULA_LANE_FUNCTION void add_pair(Overlap& sums, Lane previous, Lane current) {
  const Lane product = previous * current;
  const Lane both = IfThenElseZero(product != Splat(0), Splat(1));
  const Lane a = previous * both;
  const Lane b = current * both;
  sums = {sums.products + product,
          MulAdd(a, a, sums.previous_squares),
          MulAdd(b, b, sums.current_squares),
          sums.previous_sum + a,
          sums.current_sum + b,
          sums.count + both};
}

/// `total` adds up the lanes or threads that share a cell. The means are taken out: they are what the light's
/// fall-off leaves in a strip, and stay with the camera.
template <class Total>
TUBULA_LANE_FUNCTION Correlation correlation_of(const Overlap& sums, const Total& total) {
  const float count = total(sums.count);
  const float share = 1 / fmaxf(count, 1);
  const float previous_mean = share * total(sums.previous_sum);
  const float current_mean = share * total(sums.current_sum);
  const float previous = fmaxf(share * total(sums.previous_squares) - previous_mean * previous_mean, 0);
  const float current = fmaxf(share * total(sums.current_squares) - current_mean * current_mean, 0);
  const float covariance = share * total(sums.products) - previous_mean * current_mean;
  return {covariance / sqrtf(previous * current + 1e-20F), count / 2, fminf(previous, current)};
}

}  // namespace strips
TUBULA_LANES_END

#endif
