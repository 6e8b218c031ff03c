#include "tubula/navigate/track/confidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tubula/core/statistics.hpp"
#include "tubula/navigate/track/repeats.hpp"

namespace tubula::tracking {
namespace {

constexpr struct ConfidenceParameters {
  double min_confidence = 0.15;   ///< Below this a motion is more likely noise than measured.
  double warning_factor = 0.35;   ///< For a frame that may be right, but shows a sign of trouble.
  double roll_error_rad = 0.005;  ///< The standard errors that halve it, for a small step.
  double advance_error_radii = 0.01;
  Ramp inlier_weight{0.25, 0.6};      ///< The robust weight from which a match counts.
  Ramp wall_depth_noise{0.08, 0.03};  ///< With less, the motion itself shows a tube.
  Ramp clutter{2.2, 1.5};             ///< The contrast over the usual one, which bubbles raise;
  Ramp clutter_when_lost{1.7, 1.3};   ///< stricter until they are gone.
  float max_change = 0.1F;            ///< Of a thumbnail's brightness, for the same view.
  Ramp support{0.06, 0.4};            ///< The share of cells that agree: enough to fix a motion,
  Ramp ample_support{0.4, 0.9};       ///< and what adds the last part of the confidence.
  Ramp rigid_misfit{1.3, 0.1};        ///< In samples, beyond what an airway's shape explains.
  Ramp usable_detail{0.1, 0.3};       ///< The contrast over the usual one, which blur lowers;
  Ramp sharp_detail{0.5, 0.8};        ///< below this it is a sign of trouble.
  Ramp relative_misfit{5, 2.5};       ///< Over the usual one, which what lies on the lens raises.
  float min_misfit = 0.04F;           ///< In samples. Matching is no finer.
  Ramp coherence{2.5, 4};             ///< Flow over misfit, and the share of it from advance and roll,
  Ramp axial_share{0.25, 0.5};        ///< that end a spell of being lost,
  Ramp sure_coherence{6, 10};         ///< and that outweigh any clutter.
  Ramp sure_axial_share{0.5, 0.7};
  // Compression keeps a faint texture where it was, or moves it in blocks. The matches are then good, and all
  // fall short. That shows as a scatter among them, which counts the more the fainter the wall is.
  double faint_detail = 0.01;
  double most_scatter = 0.27;   ///< In samples. The roll is then off by half a degree in one step of 20.
  double depth_scatter = 0.25;  ///< The part in it of the wall's unknown distance.
  double most_relative_scatter = 0.042;  ///< Over the flow. The advance then falls short by about 8%.
  double scatter_rate = 0.3;             ///< Per frame, of the running mean.
  Ramp exactness{1.15, 0.7};             ///< Of the scatter over its limit.
} kConfidence;

/// The share of a strip's cells that correlate well, and agree on the motion.
double support_of(const MatchTable& matches, int begin, int end, const StripShape& shape) {
  double sum = 0;
  for (int i = begin; i < end; ++i)
    sum += matches.quality[i] * kConfidence.inlier_weight(matches.agreement[i]);
  return sum / shape.cells();
}

double flow_of(const Pose& step) {
  return flow_between({}, step);
}

/// The part of the flow that comes from the advance and the roll.
double axial_flow_of(const Pose& step) {
  return std::hypot(step.position.z, turn_between({}, step).z) / kFineStrip.pitch();
}

float misfit_of(const EgoFit& fit) {
  return fit.model_noise.samples / (0.5F + static_cast<float>(flow_of(fit.step)));
}

/// How well the matches agree on one motion, and how closely they fix it.
double agreement_of(const MatchTable& matches, const EgoFit& fit) {
  const double flow = flow_of(fit.step);
  const double coarse = support_of(matches, 0, matches.coarse_count, kCoarseStrip);
  const double fine = support_of(matches, matches.coarse_count, matches.count, kFineStrip);
  const double support = std::max(fine, (coarse + fine) / 2);
  // An airway's shape explains a misfit in proportion to the motion. Bubbles move by themselves.
  const double rigidity = kConfidence.rigid_misfit(fit.model_noise.samples - 0.15 * std::min(flow, 6.0));
  const double error = std::max(fit.roll_error / kConfidence.roll_error_rad,
                                fit.advance_error / kConfidence.advance_error_radii) /
                       std::max(1.0, flow / 2);
  return (0.85 * kConfidence.support(support) + 0.15 * kConfidence.ample_support(support)) * rigidity /
         (1 + error * error);
}

/// As a share of its limit. One bad frame must not weigh on many.
double scatter_of(const ConfidenceEstimator::Evidence& evidence) {
  const ModelNoise& noise = evidence.fit.model_noise;
  const double faintness = kConfidence.faint_detail / std::max(evidence.detail.median, 1e-6F);
  const double scatter =
      std::hypot(noise.samples, kConfidence.depth_scatter * noise.depth * flow_of(evidence.fit.step));
  return std::min(2.0, faintness * std::max(faintness * scatter / kConfidence.most_scatter,
                                            misfit_of(evidence.fit) / kConfidence.most_relative_scatter));
}

}  // namespace

double ConfidenceEstimator::confidence_in(const Evidence& evidence) {
  double confidence =
      agreement_of(evidence.matches, evidence.fit) * sharpness_of(evidence) * clearness_of(evidence);
  // With no way ahead in sight the camera faces a wall, unless the motion itself shows a tube.
  if (evidence.landmark == Landmark::none)
    confidence *= std::lerp(kConfidence.warning_factor, 1.0,
                            kConfidence.wall_depth_noise(evidence.fit.model_noise.depth));
  if (!std::isfinite(flow_of(evidence.fit.step)) || !(confidence >= kConfidence.min_confidence))
    confidence = 0;
  remember(evidence, confidence);
  if (confidence == 0) return 0;
  scatter_ =
      std::lerp(scatter_.value_or(scatter_of(evidence)), scatter_of(evidence), kConfidence.scatter_rate);
  return confidence * std::lerp(kConfidence.warning_factor, 1.0, kConfidence.exactness(*scatter_));
}

double ConfidenceEstimator::sharpness_of(const Evidence& evidence) const {
  const double ratio = usual_.median > 0 ? evidence.detail.median / usual_.median : 1;
  return kConfidence.usable_detail(ratio) *
         std::lerp(kConfidence.warning_factor, 1.0, kConfidence.sharp_detail(ratio));
}

double ConfidenceEstimator::clearness_of(const Evidence& evidence) const {
  if (!has_trusted_) return 1;
  const EgoFit& fit = evidence.fit;
  // The rims of bubbles are stronger than the wall's texture, so they take over the cells that they cross.
  // The other cells then disagree.
  const double clutter = evidence.detail.high / usual_.high;
  double clearness = lost_ ? kConfidence.clutter_when_lost(clutter) : kConfidence.clutter(clutter);
  clearness *= kConfidence.relative_misfit(misfit_of(fit) / std::max(usual_misfit_, kConfidence.min_misfit));

  // What lies on the lens stands still or slides. A picture that advances or rolls as one is the wall.
  const double flow = flow_of(fit.step);
  const double axial_share = axial_flow_of(fit.step) / (flow + 1e-9);
  const double coherence = flow / std::max(fit.model_noise.samples, kConfidence.min_misfit);
  if (lost_ && !looks_as_before(evidence.thumbnail))
    clearness *= kConfidence.coherence(coherence) * kConfidence.axial_share(axial_share);
  return std::max(clearness,
                  kConfidence.sure_coherence(coherence) * kConfidence.sure_axial_share(axial_share));
}

void ConfidenceEstimator::remember(const Evidence& evidence, double confidence) {
  const bool trusted = confidence >= 0.5;
  // Slowly where an artefact must stand out, but so that another kind of wall becomes usual in the end.
  const auto follow = [&](float& usual, float now) {
    usual = !has_trusted_ ? now : std::lerp(usual, now, !trusted ? 0.02F : now > usual ? 0.15F : 0.04F);
  };
  follow(usual_.median, evidence.detail.median);
  follow(usual_.high, evidence.detail.high);
  follow(usual_misfit_, misfit_of(evidence.fit));
  if (confidence == 0) lost_ = has_trusted_;
  if (!trusted) return;
  lost_ = false;
  has_trusted_ = true;
  std::copy_n(evidence.thumbnail, kThumbnailPixels, trusted_.begin());
}

bool ConfidenceEstimator::looks_as_before(const float* thumbnail) const {
  const float brightness = std::accumulate(trusted_.begin(), trusted_.end(), 0.0F) / kThumbnailPixels;
  return change_between(trusted_.data(), thumbnail) < kConfidence.max_change * brightness;
}

}  // namespace tubula::tracking
