#include "tubula/navigate/track/ego_equations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/navigate/track/ego_equations.cpp"
#include <hwy/foreach_target.h>

#include "tubula/navigate/track/ego_model_lanes.hpp"

TUBULA_LANES_BEGIN
namespace ego {

/// A misfit of the square root of this many standard deviations has a quarter of the weight.
inline constexpr float kOutlierSquare = 9;

/// Components along a match's two directions.
struct Pair {
  Lane round;
  Lane ahead;
};

struct Precision {
  Lane xx;
  Lane xy;
  Lane yy;
};

TUBULA_LANE_FUNCTION Pair times(const Precision& p, const Pair& a) {
  return {MulAdd(p.xx, a.round, p.xy * a.ahead), MulAdd(p.xy, a.round, p.yy * a.ahead)};
}
TUBULA_LANE_FUNCTION Lane inner(const Pair& a, const Pair& b) {
  return MulAdd(a.round, b.round, a.ahead * b.ahead);
}
TUBULA_LANE_FUNCTION Ray ray_at(const std::array<MatchTable::Column, 3>& columns, int i) {
  return {load(&columns[0][i]), load(&columns[1][i]), load(&columns[2][i])};
}
TUBULA_LANE_FUNCTION float total(Lane a) {
  return GetLane(SumOfLanes(LaneTag(), a));
}

/// The misfit's derivatives by the unknowns, and last the misfit itself.
struct Linearised {
  Pair terms[kUnknowns + 1];
  Pair by_depth;  ///< Its derivative by the logarithm of the wall's nearness.
  Lane near;
};

TUBULA_LANE_FUNCTION Linearised linearised(const MatchTable& table, const StepModel& model, int i) {
  const Ray ray = ray_at(table.previous, i);
  const Ray round = ray_at(table.round, i);
  const Ray ahead = ray_at(table.ahead, i);
  const Ray seen = out_of(model.turned, ray_at(table.current, i));
  const Lane near = nearness(model, ray);
  const Ray moved = after_shift(model, ray, near);
  const Lane shrink = ReciprocalSqrt(inner(moved, moved) + Splat(1e-6F));
  const Ray expected = scaled(moved, shrink);

  Linearised result;
  Pair* terms = result.terms;
  const Ray misfit = rays::moved(expected, seen, Splat(-1));
  terms[kUnknowns] = {inner(round, misfit), inner(ahead, misfit)};
  terms[0] = {round.y * seen.z - round.z * seen.y, ahead.y * seen.z - ahead.z * seen.y};
  terms[1] = {round.z * seen.x - round.x * seen.z, ahead.z * seen.x - ahead.x * seen.z};
  terms[2] = {round.x * seen.y - round.y * seen.x, ahead.x * seen.y - ahead.y * seen.x};

  const Ray round_by_shift =
      scaled(rays::moved(round, expected, Neg(inner(round, expected))), Neg(near * shrink));
  const Ray ahead_by_shift =
      scaled(rays::moved(ahead, expected, Neg(inner(ahead, expected))), Neg(near * shrink));
  terms[3] = {round_by_shift.x, ahead_by_shift.x};
  terms[4] = {round_by_shift.y, ahead_by_shift.y};
  terms[5] = {round_by_shift.z, ahead_by_shift.z};
  const Pair by_depth{inner(round_by_shift, splat(model.shift)), inner(ahead_by_shift, splat(model.shift))};

  // Moving the tube along the wall's normal moves the point out along its ray.
  const Lane depth = inner(ray, splat(model.along));
  const Ray normal =
      rays::moved(rays::moved(ray, splat(model.along), Neg(depth)), splat(model.across), Neg(near));
  const Lane factor = Splat(-1) / Max(inner(normal, ray), Splat(1e-3F));
  const Lane by_slope = factor * depth * Splat(model.along.z);
  const Lane by_tube[4] = {normal.x * by_slope, normal.y * by_slope, normal.x * factor * near,
                           normal.y * factor * near};
  for (int k = 0; k < 4; ++k)
    terms[kFirstOfTube + k] = {by_depth.round * by_tube[k], by_depth.ahead * by_tube[k]};
  result.by_depth = by_depth;
  result.near = near;
  return result;
}

/// With `variance` added in every direction.
TUBULA_LANE_FUNCTION Precision with_added_variance(const Precision& p, Lane variance) {
  const Lane added = variance * p.xx * p.yy - variance * p.xy * p.xy;
  const Lane factor = Splat(1) / MulAdd(variance, p.xx + p.yy + added, Splat(1));
  return {(p.xx + added) * factor, p.xy * factor, (p.yy + added) * factor};
}

}  // namespace ego

void add_up_equations(tracking::MatchTable& table, const tracking::StepModel& model,
                      const tracking::ModelNoise& model_noise, tracking::NormalEquations& result) {
  using namespace ego;
  Lane sums[kUnknowns][kUnknowns + 1];
  for (auto& row : sums) std::fill_n(row, kUnknowns + 1, Splat(0));
  Lane weights = Splat(0);
  Lane squares = Splat(0);
  Lane depth_weights = Splat(0);
  Lane depth_squares = Splat(0);
  for (int i = 0; i < table.count; i += kLanes) {
    const Linearised line = linearised(table, model, i);
    const Pair& misfit = line.terms[kUnknowns];
    const Ray own = ray_at(table.precision, i);
    const Lane spread_by = load(&table.side[i]) * Splat(model_noise.samples);
    Precision precision = with_added_variance({own.x, own.y, own.z}, spread_by * spread_by);

    // The further ahead, the less an airway keeps to the cylinder around the camera.
    const Lane depth_noise = Splat(model_noise.depth) * (Splat(1) + Splat(0.05F) / (line.near * line.near));
    const Pair pull = times(precision, line.by_depth);
    const Lane depth_precision = inner(pull, line.by_depth);
    const Lane kept = Splat(1) / MulAdd(depth_noise * depth_noise, depth_precision, Splat(1));
    const Lane loss = depth_noise * depth_noise * kept;
    precision = {precision.xx - loss * pull.round * pull.round, precision.xy - loss * pull.round * pull.ahead,
                 precision.yy - loss * pull.ahead * pull.ahead};

    // Geman and McClure's weight.
    const Lane square = Max(inner(misfit, times(precision, misfit)), Splat(0));
    const Lane agreement = Splat(kOutlierSquare) / (square + Splat(kOutlierSquare));
    const Lane weight = agreement * agreement * load(&table.quality[i]);
    store(agreement, &table.agreement[i]);
    for (int row = 0; row < kUnknowns; ++row) {
      const Pair pulled = times(precision, line.terms[row]);
      const Pair weighted{pulled.round * weight, pulled.ahead * weight};
      for (int column = row; column <= kUnknowns; ++column)
        sums[row][column] += inner(weighted, line.terms[column]);
    }

    const Lane in_depth = inner(pull, misfit);
    const Lane depth_square = in_depth * in_depth * kept / (depth_precision + Splat(1e-12F));
    const Lane depth_share = Splat(1) - kept;
    depth_weights = MulAdd(weight, depth_share, depth_weights);
    depth_squares = MulAdd(weight * depth_share, depth_square, depth_squares);
    weights = MulAdd(weight, Splat(2) - depth_share, weights);
    squares = MulAdd(weight, square - depth_share * depth_square, squares);
  }

  for (int row = 0; row < kUnknowns; ++row) {
    for (int column = row; column < kUnknowns; ++column)
      result.matrix[row][column] = result.matrix[column][row] = total(sums[row][column]);
    result.gradient[row] = total(sums[row][kUnknowns]);
  }
  // The weights make normal misfits look this much smaller.
  constexpr float kShrinkage = 0.65F;
  result.samples_excess = (total(squares) / kShrinkage + 1) / (total(weights) + 1);
  result.depth_excess = (total(depth_squares) / kShrinkage + 0.5F) / (total(depth_weights) + 0.5F);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(add_up_equations);

void tracking::MatchTable::assign(std::span<const Match> coarse, std::span<const Match> fine) {
  coarse_count = static_cast<int>(coarse.size());
  count = coarse_count + static_cast<int>(fine.size());
  // The lanes past the last match have no weight.
  quality.fill(0);
  for (int i = 0; i < count; ++i) {
    const Match& match = i < coarse_count ? coarse[i] : fine[i - coarse_count];
    for (int axis = 0; axis < 3; ++axis) {
      previous[axis][i] = match.previous[axis];
      current[axis][i] = match.current[axis];
      round[axis][i] = match.round[axis];
      ahead[axis][i] = match.ahead[axis];
      precision[axis][i] = match.precision[axis];
    }
    side[i] = match.side;
    quality[i] = match.quality;
  }
}

tracking::NormalEquations tracking::MatchTable::equations(const StepModel& model,
                                                          const ModelNoise& model_noise) {
  NormalEquations result;
  HWY_DYNAMIC_DISPATCH(add_up_equations)(*this, model, model_noise, result);
  return result;
}

}  // namespace tubula
#endif
