#pragma once

// How well a view fits says little: a dark hole in a smooth wall fits in any airway of anyone. What tells the
// right place is that it fits clearly better than all others, much as in Lowe's test (IJCV 60(2), 2004).

#include <optional>

#include "tubula/navigate/register/pose_search.hpp"

namespace tubula {

/// How far a pose may be off: 19 times in 20 it is less.
struct Uncertainty {
  double mm = 0;
  double degrees = 0;
};

/// If the place is the right one.
Uncertainty uncertainty_of(const Belief& belief, double misfit);

/// The evidence that a hypothesis has gathered against its rivals, as a bounded sequential test (Page,
/// Biometrika 41, 1954).
class Standing {
 public:
  /// `suspicion` is from 0 to 1: how much of the video so far has fitted nowhere in particular.
  explicit Standing(double suspicion = 0);

  /// Takes the outcome of a search, so many frames after the last.
  void weigh(double misfit, double best_rival_misfit, Index frames, double suspicion);

  bool is_tested() const { return last_lead_.has_value(); }
  /// How much speaks for it, and against it, from 0 to 1. Without evidence both are low.
  double trust() const;
  double distrust() const;

 private:
  double score_;
  std::optional<double> last_lead_;
};

}  // namespace tubula
