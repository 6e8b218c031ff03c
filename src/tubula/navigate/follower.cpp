#include "tubula/navigate/follower.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr std::size_t kMostCourses = 4;
/// Lags are sums of differences between the logarithms of misfits.
constexpr double kHopelessLag = 1.5;

Belief belief_after(const Candidate& candidate) {
  TermMatrix firmness = *candidate.firmness;
  for (int a = 0; a < term::count; ++a) {
    for (int b = 0; b <= a; ++b) firmness[a][b] += candidate.evidence[a][b];
  }
  return {candidate.sight, Cholesky(firmness).inverse()};
}

Candidate candidate_for(const Belief& belief) {
  return {belief.sight, std::make_shared<const TermMatrix>(Cholesky(belief.covariance).inverse())};
}

double widest_radius(const std::vector<Station>& stations) {
  return std::ranges::max(stations, {}, &Station::radius).radius;
}

/// From 0 at `bad` to 1 at `good`.
double ramp(double value, double bad, double good) {
  return std::clamp((value - bad) / (good - bad), 0.0, 1.0);
}

}  // namespace

Follower::Follower(const Context& context, const Wall& wall, const std::vector<Station>& stations,
                   const Camera& camera, const FollowerOptions& options)
    : wall_(wall),
      stations_(stations),
      options_(options),
      frame_(context, camera),
      registration_(context, wall),
      search_(context, wall, stations, frame_.coarse().lens) {
  const Station& first = options.start ? station_near(stations, *options.start) : stations.front();
  const Vec3 position = wall.slide(first.position, options.start.value_or(first.position));
  const Pose pose = options.start_orientation ? Pose::from_quaternion(position, *options.start_orientation)
                                              : looking_along(position, first.ahead);
  courses_.push_back({first_belief(pose, first.radius)});
  loosen(courses_[0].belief.covariance, {2, 2, 2}, {0.15, 0.15, 0.15});
}

void Follower::predict(const Motion& motion) {
  const Vec3 turn = motion.turn_deg * (std::numbers::pi / 180);
  const double doubt = 0.15 + (1 - motion.confidence) / 2;
  const double shift_error = 0.05 + 1.0 * shift_surprise_ + doubt * norm(motion.shift_mm);
  const double turn_error = 0.003 + 1.0 * turn_surprise_ + doubt * norm(turn);
  const double blind = motion.confidence > 0 ? 0 : 1;
  for (Course& course : courses_) {
    Pose& pose = course.belief.sight.pose;
    const Vec3 before = pose.position;
    pose = pose.moved(motion.shift_mm, turn);
    pose.position = wall_.slide(before, pose.position);
    // A long spell without frames must not make the next step unbounded.
    if (course.belief.covariance[term::turn][term::turn] < 0.1)
      loosen(course.belief.covariance, Vec3{1, 1, 1} * shift_error + Vec3{0.1, 0.1, 0.4} * blind,
             Vec3{1, 1, 1} * (turn_error + 0.015 * blind));
    age_light(course.belief);
  }
}

void Follower::refine(std::vector<Candidate>& candidates) {
  if (options_.by_information) {
    registration_.fit_information(frame_.coarse(), candidates, 6);
    registration_.fit_information(frame_.fine(), candidates, 6);
    registration_.fit_shading(frame_.fine(), candidates, 2, true);
  } else {
    registration_.fit_shading(frame_.coarse(), candidates, 6);
    registration_.fit_shading(frame_.fine(), candidates, 5);
  }
}

double Follower::quality(double misfit) const {
  // How much a view can explain depends on the wall's texture, so a frame is also held against earlier ones.
  return ramp(misfit, 0.95, 0.7) * ramp(misfit / usual_misfit_, 3.0, 1.3);
}

void Follower::correct() {
  std::vector<Candidate> candidates;
  candidates.reserve(courses_.size());
  for (const Course& course : courses_) candidates.push_back(candidate_for(course.belief));
  refine(candidates);
  for (std::size_t i = 0; i < courses_.size(); ++i) {
    courses_[i].misfit = candidates[i].misfit;
    // A scope does jerk, so straying from the prediction costs only so much.
    courses_[i].cost = std::min(candidates[i].cost, std::log(candidates[i].misfit) + 0.1);
    // A frame that no view explains, such as one of bubbles, would only drag the pose away.
    if (quality(candidates[i].misfit) > 0) courses_[i].belief = belief_after(candidates[i]);
  }
  const Candidate& leader = candidates.front();
  if (quality(leader.misfit) == 0) return;
  constexpr double kRate = 0.2;
  shift_surprise_ = std::lerp(shift_surprise_,
                              distance(leader.expected.pose.position, leader.sight.pose.position) / 2, kRate);
  turn_surprise_ =
      std::lerp(turn_surprise_, norm(turn_between(leader.expected.pose, leader.sight.pose)) / 2, kRate);
}

std::vector<Index> Follower::stations_to_search(bool is_doubtful) {
  constexpr std::size_t kNear = 6;
  constexpr std::size_t kFar = 24;
  std::vector<Index> order = search_.stations_by_distance(pose().position);
  if (frames_found_ == 0 && frames_in_doubt_ < 2 && !options_.start) {
    const double least = 0.65 * widest_radius(stations_);
    std::erase_if(order, [&](Index id) { return stations_[id].radius < least; });
    return order;
  }
  // The nearest ones, and a share of the others that moves outward with each search.
  const std::size_t near = std::min(kNear, order.size());
  std::vector<Index> chosen(order.begin(), order.begin() + static_cast<Index>(near));
  if (frames_found_ == 0 && frames_in_doubt_ < 2) {
    chosen.resize(std::min<std::size_t>(near, 3));
    return chosen;
  }
  if (is_doubtful && frames_in_doubt_ == 1) next_far_station_ = 0;
  if (next_far_station_ + near >= order.size()) next_far_station_ = 0;
  for (std::size_t i = 0; i < (is_doubtful ? kFar : kNear) && next_far_station_ + near < order.size(); ++i)
    chosen.push_back(order[near + next_far_station_++]);
  return chosen;
}

void Follower::challenge(bool is_doubtful) {
  frames_unchallenged_ = 0;
  const Course leader = courses_.front();
  const bool is_placed = frames_found_ > 0 || options_.start;
  // A leader that fits badly may have spoiled its light.
  const Belief known = frames_in_doubt_ > 10 ? first_belief(pose(), 1) : leader.belief;
  for (const Candidate& found :
       search_.search(registration_, frame_, stations_to_search(is_doubtful), known)) {
    if (quality(found.misfit) == 0) continue;
    // A jump needs the more proof the longer it is, and the better the leader fits.
    const double jump = distance(found.sight.pose.position, leader.belief.sight.pose.position);
    const double burden = is_placed ? (0.1 + 0.3 * std::log1p(jump / 10)) * (1 + quality(leader.misfit)) : 0;
    courses_.push_back({belief_after(found), found.misfit, std::log(found.misfit), burden});
  }
}

void Follower::rank() {
  // Among fits that all fail, the least bad one tells nothing.
  const double weight = ramp(quality(std::ranges::min(courses_, {}, &Course::misfit).misfit), 0, 0.5);
  constexpr double kCostOfFollowing = 0.03;
  for (Course& course : courses_) {
    // There is no room to turn round.
    const Pose& at = course.belief.sight.pose;
    const double backward = ramp(dot(at.ahead, station_near(stations_, at.position).ahead), 0.2, -0.5);
    course.lag += weight * (course.cost + backward / 2) + (&course == courses_.data() ? 0 : kCostOfFollowing);
  }
  std::ranges::stable_sort(courses_, {}, &Course::lag);
  std::vector<Course> kept;
  for (Course course : courses_) {
    course.lag -= courses_.front().lag;
    const auto is_alike = [&](const Course& other) {
      return are_alike(other.belief.sight.pose, course.belief.sight.pose);
    };
    if (kept.size() < kMostCourses && course.lag < kHopelessLag && std::ranges::none_of(kept, is_alike))
      kept.push_back(course);
  }
  courses_ = std::move(kept);
}

void Follower::follow(const Image& frame, const Motion& motion) {
  predict(motion);
  confidence_ = 0;
  if (!frame_.take(frame)) return;
  correct();

  // A wrong place can fit tolerably, so even a leader beyond doubt is challenged now and then.
  const bool is_doubtful = quality(courses_.front().misfit) < 0.6;
  frames_in_doubt_ = is_doubtful ? frames_in_doubt_ + 1 : 0;
  const Index pause = !is_doubtful ? 40 : frames_in_doubt_ < 10 ? 1 : 4;
  const bool is_given = options_.start_orientation && !is_doubtful;
  if (++frames_unchallenged_ >= pause || (frames_found_ == 0 && !is_given)) challenge(is_doubtful);
  rank();

  const Course& leader = courses_.front();
  const double margin = courses_.size() > 1 ? ramp(courses_[1].lag, -0.3, 0.5) : 1;
  confidence_ = quality(leader.misfit) * margin;
  if (quality(leader.misfit) > 0) ++frames_found_;
  // The usual misfit also creeps up while the scope is lost, in case the wall has changed its look.
  const double rate =
      quality(leader.misfit) > 0 ? std::max(0.05, 1.0 / static_cast<double>(frames_found_)) : 0.005;
  usual_misfit_ = std::lerp(usual_misfit_, std::min(leader.misfit, 1.0), rate);
}

}  // namespace tubula
