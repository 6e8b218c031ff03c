#include "tubula/navigate/register/doubt.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/statistics.hpp"

namespace tubula {
namespace {

constexpr struct DoubtParameters {
  // Leads and scores are differences of misfits. A ratio would flatter a smooth wall, and slight a mottled
  // one.
  double chance_lead = 0.045;  ///< The best of many wrong places is about so far ahead of the next.
  double suspect_lead = 0.05;  ///< So much more is asked in a video that has fitted nowhere.
  double most_lead = 0.22;
  double most_rise = 0.06;  ///< Over the last lead. A search can miss the best rival, but seldom twice.
  double lowest_score = -0.11;
  double highest_score = 0.22;  ///< It carries a pose through a plain stretch, but not for long.
  Ramp trust{0.02, 0.11};
  Ramp distrust{0.02, -0.04};
  double independent_frames = 6;  ///< Searches that are closer together see the same thing.
  // The filter knows nothing of the CT's own errors, which grow with the misfit.
  double deviations = 2.2;
  double mm_per_misfit = 2.3;
  double degrees_per_squared_misfit = 32;
} kDoubt;

double deviation_of(const TermMatrix& covariance, int first) {
  return std::sqrt(covariance[first][first] + covariance[first + 1][first + 1] +
                   covariance[first + 2][first + 2]);
}

}  // namespace

Uncertainty uncertainty_of(const Belief& belief, double misfit) {
  const double unexplained = std::min(misfit, 1.0);
  const double degrees = deviation_of(belief.covariance, term::turn) * 180 / std::numbers::pi;
  return {
      std::hypot(kDoubt.deviations * deviation_of(belief.covariance, term::shift),
                 kDoubt.mm_per_misfit * unexplained),
      std::hypot(kDoubt.deviations * degrees, kDoubt.degrees_per_squared_misfit * unexplained * unexplained)};
}

Standing::Standing(double suspicion) : score_(suspicion * kDoubt.lowest_score) {}

void Standing::weigh(double misfit, double best_rival_misfit, Index frames, double suspicion) {
  const double lead = std::clamp(best_rival_misfit - misfit, -kDoubt.most_lead, kDoubt.most_lead);
  const double believed = std::min(lead, last_lead_.value_or(lead) + kDoubt.most_rise);
  const double weight =
      last_lead_ ? std::min(1.0, static_cast<double>(frames) / kDoubt.independent_frames) : 1;
  score_ = std::clamp(score_ + weight * (believed - kDoubt.chance_lead - suspicion * kDoubt.suspect_lead),
                      kDoubt.lowest_score, kDoubt.highest_score);
  last_lead_ = std::max(lead, 0.0);
}

double Standing::distrust() const {
  return kDoubt.distrust(score_);
}

double Standing::trust() const {
  return kDoubt.trust(score_);
}

}  // namespace tubula
