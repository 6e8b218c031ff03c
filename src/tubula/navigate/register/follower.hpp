#pragma once

// Multiple hypothesis tracking (Reid, IEEE Trans Automatic Control 24(6), 1979), with relocalisation.

#include <algorithm>
#include <optional>
#include <vector>

#include "tubula/navigate/register/doubt.hpp"
#include "tubula/navigate/tracker.hpp"

namespace tubula {

struct FollowerOptions {
  std::optional<Vec3> start;
  std::optional<Quaternion> start_orientation;
  bool by_information = false;
};

/// Keeps a few hypotheses of where the scope is, each with a Kalman filter over its pose and light.
class Follower {
 public:
  /// The wall and the stations must outlive it.
  Follower(const Context& context, const Wall& wall, const std::vector<Station>& stations,
           const Camera& camera, const FollowerOptions& options);

  /// `frame` is on the context's device, and `motion` leads to it. Without one, nothing is predicted.
  void follow(const Image& frame, const std::optional<Motion>& motion);
  /// Lets a repeated frame pass, behind which the scope may have gone on.
  void wait();

  const Pose& pose() const { return hypotheses_.front().belief.state.pose; }
  const Belief& belief() const { return hypotheses_.front().belief; }
  double confidence() const;
  Uncertainty uncertainty() const;
  Index renders() const { return registration_.renders(); }

 private:
  struct Hypothesis {
    Belief belief;
    double misfit = 1;
    double cost = 0;
    double deficit = 0;  ///< Its summed cost, less that of the best one.
    Standing standing{};
    Uncertainty rivals_reach{};  ///< How far away the last search found fits about as good.
  };

  /// While the best hypothesis is uncertain, every frame is searched for along the centerlines.
  struct Relocalisation {
    Index frames = 0;
    Index fitted_frames = 0;
  };

  void predict(const std::optional<Motion>& motion);
  void refine(std::vector<Candidate>& candidates);
  void correct();
  std::vector<Index> first_stations() const;
  std::vector<Index> next_stations(std::size_t far_ones);
  Standing standing_at(const Pose& at) const;
  void weigh_against(const std::vector<Candidate>& alternatives);
  void admit(const Candidate& found, double deficit);
  void admit(const std::vector<Candidate>& alternatives);
  void search_at(std::span<const Index> stations);
  Index frames_per_round() const;
  void search_if_due(bool has_worsened);
  void search_everywhere();
  void rank();
  void update_velocity(const Pose& before, bool has_fit);
  void start_relocalisation();
  void update_relocalisation();
  void trust_leader();
  Uncertainty own_uncertainty() const;
  double quality(double misfit) const;
  double expected_misfit() const { return std::max(usual_misfit_, trusted_misfit_); }

  const Wall& wall_;
  const std::vector<Station>& stations_;
  FollowerOptions options_;
  FramePooler frame_;
  Registration registration_;
  PoseSearch search_;

  std::vector<Hypothesis> hypotheses_;  ///< The best comes first.
  double confidence_ = 0;               ///< If the leader's standing is good.
  double suspicion_ = 0;                ///< The running mean of the distrust in the leader.
  /// How far recent frames have lain from their predictions, in mm and radians.
  double shift_innovation_ = 0.5;
  double turn_innovation_ = 0.03;
  Vec3 velocity_;  ///< The recent steps, in camera axes.
  Vec3 angular_velocity_;
  Index frames_unseen_ = 0;     ///< Since the leader last fitted.
  Index frames_waited_ = 0;     ///< Since the last new one.
  double frames_per_step_ = 1;  ///< From one new frame to the next, lately.
  Index frames_since_search_ = 0;
  Index frames_lost_ = 0;          ///< In a row, of those that could be searched for.
  Index scattered_ = 0;            ///< The stations that `search_everywhere` has tried.
  std::vector<Index> unsearched_;  ///< The stations left in this round, the next one last.

  bool has_begun_ = false;  ///< Whether any frame has fitted,
  bool is_placed_ = false;  ///< and whether one has been trusted.
  std::optional<Relocalisation> relocalisation_;
  Belief trusted_;             ///< The leader in the last frame without a relocalisation,
  double trusted_misfit_ = 0;  ///< and its misfit.
  double usual_misfit_;        ///< The running mean of such misfits.
};

/// Below this confidence the scope counts as lost.
inline constexpr double kLeastConfidence = 0.2;

}  // namespace tubula
