#pragma once

// Intensity-based registration of video to virtual bronchoscopy (Mori et al., Med Image Anal 6(3), 2002), by
// least squares or by mutual information (Viola and Wells, IJCV 24(2), 1997).

#include <memory>
#include <span>
#include <vector>

#include "tubula/navigate/cholesky.hpp"
#include "tubula/navigate/register/frame_grid.hpp"
#include "tubula/navigate/register/wall.hpp"

namespace tubula {

using Terms = std::array<double, term::count>;
using TermMatrix = SquareMatrix<term::count>;

/// All that a virtual view depends on.
struct ViewState {
  Pose pose;
  Light light;
};

/// A state that is being fitted to a frame.
struct Candidate {
  Candidate(const ViewState& start, std::shared_ptr<const TermMatrix> prior_precision)
      : expected(start), precision(std::move(prior_precision)), state(start) {}

  ViewState expected;                           ///< Before the frame was looked at,
  std::shared_ptr<const TermMatrix> precision;  ///< and the inverse of that guess's covariance.

  ViewState state;
  TermMatrix evidence{};  ///< What the frame adds to the precision.
  double misfit = 1;      ///< The share of the frame that the view does not explain.
  double cost = 0;        ///< The misfit's logarithm, and the prior's penalty.
  bool settled = false;
};

/// Moves candidates until their views match a frame. All of them are rendered and compared together.
class Registration {
 public:
  Registration(const Context& context, const Wall& wall) : context_(context), wall_(wall) {}

  /// Gauss-Newton steps on the pose and the light, at one view a step.
  void fit_shading(const FrameGrid& frame, std::span<Candidate> candidates, int most_steps,
                   bool hold_pose = false);

  /// Climbs the mutual information, under the light that `light_for` gives, at 13 views a step.
  void fit_information(const FrameGrid& frame, std::span<Candidate> candidates, int most_steps);

  /// The views so far.
  Index renders() const { return renders_; }

 private:
  /// For each state `kProducts` sums, or its mutual information.
  std::vector<float> compare(const FrameGrid& frame, const std::vector<ViewState>& states,
                             bool by_information);
  Pose moved(const Pose& pose, const Terms& step) const;
  void take_step(const FrameGrid& frame, const float* products, bool hold_pose, Candidate& candidate) const;

  Context context_;
  const Wall& wall_;
  Index renders_ = 0;
};

/// Neighbouring cells err alike, so a frame holds far fewer independent measurements than it has cells.
double measurements_in(const FrameGrid& frame);

/// A lamp at the lens, seen by a camera of the usual gamma whose exposure suits an airway of this radius.
Light light_for(double radius);

}  // namespace tubula
