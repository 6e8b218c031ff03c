#pragma once

#include <vector>

#include "tubula/navigate/register/registration.hpp"
#include "tubula/navigate/register/stations.hpp"

namespace tubula {

/// What is known of a state: a best guess, and its covariance in that camera's axes.
struct Belief {
  ViewState state;
  TermMatrix covariance{};
};

/// A light that is known only as well as all bronchoscopes are alike.
Belief first_belief(const Pose& pose, double radius);

/// A fit that starts from a belief, and is held to it.
Candidate candidate_for(const Belief& belief);

/// Adds the variances of so many mm and radians along each axis.
void add_process_noise(TermMatrix& covariance, const Vec3& shift, const Vec3& turn);

/// Lets a frame's time pass for the light.
void predict_light(Belief& belief);

/// Whether two poses are one and the same answer.
bool are_alike(const Pose& a, const Pose& b);

/// Whether they are too far apart for both to be about right.
bool are_rivals(const Pose& a, const Pose& b);

/// Looks for a frame's pose along the centerlines.
class PoseSearch {
 public:
  PoseSearch(const Context& context, const Wall& wall, const std::vector<Station>& stations,
             const Lens& coarse);

  /// The stations that a scope can reach, nearest first. Of those that are close together, one is given.
  std::vector<Index> stations_by_distance(const Vec3& point) const;
  /// Term `n` of an endless series of those stations, any stretch of which is spread over the whole tree.
  /// Wide airways come up more often, since a scope is more often there.
  Index scattered_station(Index n) const;
  Index start_count() const { return std::ssize(starts_); }

  /// The best distinct fits from these stations at every roll, best first. `known` gives the light.
  std::vector<Candidate> search(Registration& registration, const FramePooler& frame,
                                std::span<const Index> stations, const Belief& known) const;

  /// The best distinct fits that start a little before and behind a pose. One ring of cartilage looks like
  /// the next, so that is where a fit is most often caught.
  std::vector<Candidate> probe(Registration& registration, const FramePooler& frame,
                               const Belief& known) const;

 private:
  const Wall& wall_;
  const std::vector<Station>& stations_;
  std::vector<Index> starts_;
  std::vector<double> summed_weights_;  ///< Of the starts up to each.
  std::vector<Vec3> openings_;  ///< For each station that is a start, where the lumen is seen to lead.
};

}  // namespace tubula
