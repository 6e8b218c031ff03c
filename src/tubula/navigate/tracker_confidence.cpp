#include "tubula/navigate/tracker_confidence.hpp"

#include <algorithm>
#include <cmath>

namespace tubula::tracking {
namespace {

/// Below this a motion is more likely invented than measured.
constexpr double kLeastConfidence = 0.15;
/// The factor for a frame whose motion may be right, but which shows a sign of trouble.
constexpr double kDoubt = 0.35;

double ramp(double value, double zero_at, double one_at) {
  return std::clamp((value - zero_at) / (one_at - zero_at), 0.0, 1.0);
}

/// The share of a strip's cells that correlate well, and agree on the motion.
double support_of(const MatchTable& matches, int begin, int end, const StripShape& shape) {
  double sum = 0;
  for (int i = begin; i < end; ++i) sum += matches.quality[i] * ramp(matches.agreement[i], 0.25, 0.6);
  return sum / shape.cells();
}

/// About how far a step moves the wall, in samples of the fine strip.
double flow_of(const Pose& step) {
  return std::hypot(norm(step.position), norm(turn_between({}, step))) / kFineStrip.pitch();
}

}  // namespace

double Judge::confidence_in(const Evidence& evidence) {
  const MatchTable& matches = evidence.matches;
  const Slack& slack = evidence.fit.slack;
  const double flow = flow_of(evidence.fit.step);
  const double coarse = support_of(matches, 0, matches.coarse_count, kCoarseStrip);
  const double fine = support_of(matches, matches.coarse_count, matches.count, kFineStrip);
  const double support = std::max(fine, (coarse + fine) / 2);
  double confidence = 0.85 * ramp(support, 0.06, 0.4) + 0.15 * ramp(support, 0.4, 0.9);
  // An airway's shape explains a misfit in proportion to the motion. Bubbles move by themselves.
  confidence *= ramp(slack.samples - 0.15 * std::min(flow, 6.0), 1.3, 0.1);

  const double sharpness = usual_detail_ > 0 ? evidence.detail / usual_detail_ : 1;
  confidence *= ramp(sharpness, 0.1, 0.3) * std::lerp(kDoubt, 1.0, ramp(sharpness, 0.5, 0.8));
  // It rises quickly and falls slowly, so that a spell of blur stands out but a smoother wall becomes usual.
  usual_detail_ = std::lerp(usual_detail_, evidence.detail,
                            usual_detail_ == 0 ? 1
                            : sharpness > 1    ? 0.1F
                                               : 0.03F);

  // With no way ahead in sight the camera faces a wall, unless the motion itself shows a tube.
  if (evidence.landmark == Landmark::none)
    confidence *= std::lerp(kDoubt, 1.0, ramp(slack.depth, 0.08, 0.03));
  // A new picture that stands still may be foam or mucus on the lens. It has to move as one to be believed.
  if (lost_ && !looks_as_before(evidence.thumbnail))
    confidence *= ramp(flow / std::max(slack.samples, 0.04F), 2.5, 4);

  if (!std::isfinite(flow) || !(confidence >= kLeastConfidence)) confidence = 0;
  if (confidence == 0) lost_ = has_trusted_;
  if (confidence >= 0.5) {
    lost_ = false;
    has_trusted_ = true;
    std::copy_n(evidence.thumbnail, kThumbnailPixels, trusted_.begin());
  }
  return confidence;
}

bool Judge::looks_as_before(const float* thumbnail) const {
  constexpr float kMostChange = 0.1F;
  float change = 0;
  float sum = 0;
  for (int i = 0; i < kThumbnailPixels; ++i) {
    change += std::abs(thumbnail[i] - trusted_[i]);
    sum += trusted_[i];
  }
  return change < kMostChange * sum;
}

}  // namespace tubula::tracking
