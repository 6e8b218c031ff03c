#include "tubula/navigate/track/ego_fit.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/navigate/cholesky.hpp"

namespace tubula::tracking {
namespace {

using Four = std::array<double, 4>;
using Matrix4 = SquareMatrix<4>;

constexpr struct EgoFitParameters {
  double small_tilt_rad = 0.001;  ///< The matches cannot tell less from a sideways shift.
  double max_slope = 1;           ///< Of the tube against the camera's axis: 45 degrees.
  double max_offset_radii = 0.8;  ///< The camera stays inside.
  double max_persistence = 0.9;   ///< The share of the tube's estimate that a frame keeps.
} kEgoFit;

/// Standard deviations, in radians and radii. They only decide what the matches leave open.
constexpr std::array<double, kFirstOfTube> kLikelyStep{0.05, 0.05, 0.1, 0.04, 0.04, 0.15};
constexpr Four kLikelyTube{0.12, 0.12, 0.25, 0.25};
constexpr ModelNoise kLeastNoise{.samples = 0.02F, .depth = 0.01F};
constexpr ModelNoise kMostNoise{.samples = 8, .depth = 0.4F};

Four numbers_of(const Tube& tube) {
  return {tube.slope_x, tube.slope_y, tube.offset_x, tube.offset_y};
}

Tube bounded_tube(const Four& numbers) {
  const double slope = kEgoFit.max_slope / std::max(kEgoFit.max_slope, std::hypot(numbers[0], numbers[1]));
  const double offset =
      kEgoFit.max_offset_radii / std::max(kEgoFit.max_offset_radii, std::hypot(numbers[2], numbers[3]));
  return {numbers[0] * slope, numbers[1] * slope, numbers[2] * offset, numbers[3] * offset};
}

void add_priors(NormalEquations& equations, const EgoFit& fit, const TubeBelief& prior) {
  const Vec3 turn = turn_between({}, fit.step);
  // A tilt looks much like a sideways shift. This prior has heavy tails, so it takes out only those tilts
  // that the matches can hardly tell from none.
  const double least_tilt =
      std::hypot(kEgoFit.small_tilt_rad, 0.2 * fit.model_noise.samples * kFineStrip.pitch());
  const double steadiness = 2 / (least_tilt * least_tilt + turn.x * turn.x + turn.y * turn.y);
  for (int i = 0; i < kFirstOfTube; ++i) {
    const double precision = 1 / (kLikelyStep[i] * kLikelyStep[i]) + (i < 2 ? steadiness : 0);
    equations.matrix[i][i] += precision;
    equations.gradient[i] += precision * (i < 3 ? turn[i] : fit.step.position[i - 3]);
  }
  const Four now = numbers_of(fit.tube.mean);
  const Four expected = numbers_of(prior.mean);
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      equations.matrix[kFirstOfTube + i][kFirstOfTube + j] += prior.precision[i][j];
      equations.gradient[kFirstOfTube + i] += prior.precision[i][j] * (now[j] - expected[j]);
    }
  }
  // The sums were made in single precision, whose rounding must not cost the matrix its definiteness.
  for (int i = 0; i < kUnknowns; ++i) equations.matrix[i][i] *= 1 + 1e-5;
}

/// The precision in the axes of a camera that has rolled.
Matrix4 rolled(Matrix4 precision, double roll) {
  const double cosine = std::cos(roll);
  const double sine = std::sin(roll);
  for (int side = 0; side < 2; ++side) {
    Matrix4 transposed;
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; j += 2) {
        transposed[j][i] = cosine * precision[i][j] + sine * precision[i][j + 1];
        transposed[j + 1][i] = cosine * precision[i][j + 1] - sine * precision[i][j];
      }
    }
    precision = transposed;
  }
  return precision;
}

float adapted(float model_noise, float excess, float least, float most) {
  return std::clamp(model_noise * std::sqrt(std::clamp(excess, 0.2F, 2.0F)), least, most);
}

}  // namespace

double flow_between(const Pose& from, const Pose& to) {
  return std::hypot(distance(from.position, to.position), norm(turn_between(from, to))) / kFineStrip.pitch();
}

TubeBelief prior_tube(const Vec3& ahead) {
  TubeBelief belief{.mean = bounded_tube({ahead.x, ahead.y, 0, 0})};
  for (int i = 0; i < 4; ++i) belief.precision[i][i] = 1 / (kLikelyTube[i] * kLikelyTube[i]);
  return belief;
}

TubeBelief propagated(const EgoFit& fit, const TubeBelief& prior) {
  const Tube& tube = fit.tube.mean;
  const Vec3 along = fit.step.to_camera({tube.slope_x, tube.slope_y, 1});
  const Vec3 slope = along / std::max(along.z, 0.1);
  const Vec3 point = fit.step.to_camera(Vec3{tube.offset_x, tube.offset_y, 0} - fit.step.position);
  const Four moved{slope.x, slope.y, point.x - slope.x * point.z, point.y - slope.y * point.z};
  const Matrix4 known = rolled(fit.tube.precision, turn_between({}, fit.step).z);
  const double kept =
      kEgoFit.max_persistence * std::exp(-norm(fit.step.position) * (2 + 20 * fit.model_noise.depth));

  TubeBelief belief;
  const Four guess = numbers_of(prior.mean);
  Four pull{};
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      belief.precision[i][j] = kept * known[i][j] + (1 - kept) * prior.precision[i][j];
      pull[i] += kept * known[i][j] * moved[j] + (1 - kept) * prior.precision[i][j] * guess[j];
    }
  }
  belief.mean = bounded_tube(solve(belief.precision, pull));
  return belief;
}

void refine(EgoFit& fit, MatchTable& matches, const TubeBelief& prior, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    NormalEquations equations = matches.equations(StepModel::of(fit.tube.mean, fit.step), fit.model_noise);
    add_priors(equations, fit, prior);
    const auto excess = solve(equations.matrix, equations.gradient);
    if (round + 1 == rounds) {
      const auto covariance = inverse(equations.matrix);
      fit.roll_error = std::sqrt(covariance[2][2]);
      fit.advance_error = std::sqrt(covariance[5][5]);
      Matrix4 marginal;
      for (int i = 0; i < 4; ++i)
        std::copy_n(&covariance[kFirstOfTube + i][kFirstOfTube], 4, marginal[i].begin());
      fit.tube.precision = inverse(marginal);
    }
    const Vec3 turn{excess[0], excess[1], excess[2]};
    const Vec3 shift{excess[3], excess[4], excess[5]};
    fit.step = fit.step.moved(fit.step.to_camera(-shift), fit.step.to_camera(-turn));
    Four tube = numbers_of(fit.tube.mean);
    for (int i = 0; i < 4; ++i) tube[i] -= excess[kFirstOfTube + i];
    fit.tube.mean = bounded_tube(tube);
    fit.model_noise = {
        adapted(fit.model_noise.samples, equations.samples_excess, kLeastNoise.samples, kMostNoise.samples),
        adapted(fit.model_noise.depth, equations.depth_excess, kLeastNoise.depth, kMostNoise.depth)};
  }
}

}  // namespace tubula::tracking
