#pragma once

// Fits the camera's step, and its place in the tube, to matches. The place matters because the nearer wall
// moves faster: taking the camera to be on the axis would misjudge the advance.

#include <array>

#include "tubula/navigate/track/ego_equations.hpp"

namespace tubula::tracking {

/// What is known of the tube, as a normal distribution.
struct TubeBelief {
  Tube mean;
  std::array<std::array<double, 4>, 4> precision{};
};

struct EgoFit {
  Pose step;  ///< The camera after the step, in the axes before it. Its position is in radii.
  TubeBelief tube;
  ModelNoise model_noise;
  /// The standard errors of the roll and the advance, in radians and radii.
  double roll_error = 0;
  double advance_error = 0;
};

/// About how far the wall moves from one step to another, in samples of the fine strip.
double flow_between(const Pose& from, const Pose& to);

/// The tube before any motion is seen: around the camera, and leading toward `ahead`, whose z is 1.
TubeBelief prior_tube(const Vec3& ahead);

/// The fitted tube as seen after the step. It fades toward `prior`, the faster the less of a cylinder it was.
TubeBelief propagated(const EgoFit& fit, const TubeBelief& prior);

/// Improves `fit` by so many rounds of reweighted least squares, in which the model noise follows the misfit.
void refine(EgoFit& fit, MatchTable& matches, const TubeBelief& prior, int rounds);

}  // namespace tubula::tracking
