#pragma once

#include <optional>
#include <vector>

#include "tubula/navigate/pose_search.hpp"
#include "tubula/navigate/tracker.hpp"

namespace tubula {

struct FollowerOptions {
  std::optional<Vec3> start;
  std::optional<Quaternion> start_orientation;
  bool by_information = false;
};

/// Keeps the few courses that the scope may have taken, each with a Kalman filter over its pose and light.
class Follower {
 public:
  /// The wall and the stations must outlive it.
  Follower(const Context& context, const Wall& wall, const std::vector<Station>& stations,
           const Camera& camera, const FollowerOptions& options);

  /// `frame` is on the context's device, and `motion` leads to it.
  void follow(const Image& frame, const Motion& motion);

  const Pose& pose() const { return courses_.front().belief.sight.pose; }
  double confidence() const { return confidence_; }
  Index renders() const { return registration_.renders(); }

 private:
  struct Course {
    Belief belief;
    double misfit = 1;
    double cost = 0;
    double lag = 0;  ///< How much worse than the leading one it has explained the frames so far.
  };

  void predict(const Motion& motion);
  void refine(std::vector<Candidate>& candidates);
  void correct();
  void challenge(bool is_doubtful);
  std::vector<Index> stations_to_search(bool is_doubtful);
  void rank();
  double quality(double misfit) const;

  const Wall& wall_;
  const std::vector<Station>& stations_;
  FollowerOptions options_;
  FramePooler frame_;
  Registration registration_;
  PoseSearch search_;

  std::vector<Course> courses_;  ///< The leading one comes first.
  double confidence_ = 0;
  double usual_misfit_ = 1;
  /// How far recent frames have lain from their predictions, in mm and radians.
  double shift_surprise_ = 0.5;
  double turn_surprise_ = 0.03;
  Index frames_found_ = 0;
  Index frames_in_doubt_ = 0;
  Index frames_unchallenged_ = 0;
  std::size_t next_far_station_ = 0;
};

/// Below this confidence the scope counts as lost.
inline constexpr double kLeastConfidence = 0.2;

}  // namespace tubula
