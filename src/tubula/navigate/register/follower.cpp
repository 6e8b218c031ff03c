#include "tubula/navigate/register/follower.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"

#include "tubula/core/statistics.hpp"

namespace tubula {
namespace {

constexpr std::size_t kMostCourses = 4;
/// In frames: between searches along the centerlines when the fit is good and when it is poor, and between
/// probes along the airway.
constexpr Index kLongPause = 48;
constexpr Index kShortPause = 6;
constexpr Index kProbePause = 12;
constexpr std::size_t kNearStations = 6;
constexpr std::size_t kFarStations = 24;
/// Lags are sums of differences between the logarithms of misfits.
constexpr double kHopelessLag = 1.5;
/// Wrong places seldom fit better than this.
constexpr double kTellingMisfit = 0.5;
constexpr double kPoorQuality = 0.6;
/// The right place's misfit changes slowly. One that rises by this factor puts the leader on trial.
constexpr double kSuddenRise = 1.22;

Belief belief_after(const Candidate& candidate) {
  TermMatrix firmness = *candidate.firmness;
  for (int a = 0; a < term::count; ++a) {
    for (int b = 0; b <= a; ++b) firmness[a][b] += candidate.evidence[a][b];
  }
  return {candidate.sight, inverse(firmness)};
}

Candidate candidate_for(const Belief& belief) {
  return {belief.sight, std::make_shared<const TermMatrix>(inverse(belief.covariance))};
}

}  // namespace

Follower::Follower(const Context& context, const Wall& wall, const std::vector<Station>& stations,
                   const Camera& camera, const FollowerOptions& options)
    : wall_(wall),
      stations_(stations),
      options_(options),
      frame_(context, camera),
      registration_(context, wall),
      search_(context, wall, stations, frame_.coarse().lens),
      usual_misfit_(kTellingMisfit) {
  const Station& first = options.start ? station_near(stations, *options.start) : stations.front();
  const Vec3 position = wall.slide(first.position, options.start.value_or(first.position));
  const Pose pose = options.start_orientation ? Pose::from_quaternion(position, *options.start_orientation)
                                              : looking_along(position, first.ahead);
  trusted_ = first_belief(pose, first.radius);
  courses_.push_back({trusted_});
  loosen(courses_[0].belief.covariance, {2, 2, 2}, {0.15, 0.15, 0.15});
}

void Follower::predict(const std::optional<Motion>& motion) {
  // What the video does not tell is made up from the recent pace.
  const double trust = motion ? ramp(motion->confidence, 0, 0.5) : 0;
  const double coasting = motion ? 1 - trust : 0;
  const Motion seen = motion.value_or(Motion());
  const Vec3 shift = seen.shift_mm * trust + shift_pace_ * coasting;
  const Vec3 turn = seen.turn_deg * (trust * std::numbers::pi / 180) + turn_pace_ * coasting;

  // A wrong pace errs the same way frame after frame.
  const double blindness = std::sqrt(1 - trust + 2 * static_cast<double>(frames_unseen_));
  const double doubt = 0.15 + (1 - seen.confidence) / 2;
  const double shift_error = 0.05 + shift_surprise_ + doubt * norm(shift);
  const double turn_error = 0.003 + turn_surprise_ + doubt * norm(turn) + 0.02 * blindness;
  for (Course& course : courses_) {
    Pose& pose = course.belief.sight.pose;
    const Vec3 before = pose.position;
    pose = pose.moved(shift, turn);
    pose.position = wall_.slide(before, pose.position);
    // A long spell without a fit must not make the next one unbounded.
    TermMatrix& covariance = course.belief.covariance;
    if (covariance[term::turn][term::turn] < 0.1)
      loosen(covariance, Vec3{1, 1, 1} * shift_error + Vec3{0.2, 0.2, 0.5} * blindness,
             Vec3{1, 1, 1} * turn_error);
    age_light(course.belief);
  }
  age_light(trusted_);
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
  return ramp(misfit, 0.95, 0.7) * (is_placed_ ? ramp(misfit / usual_misfit_, 3.0, 1.3) : 1);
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

std::vector<Index> Follower::first_stations() const {
  std::vector<Index> order = search_.stations_by_distance(pose().position);
  if (options_.start) {
    order.resize(std::min<std::size_t>(order.size(), 3));
  } else {
    const auto radius = [&](Index id) { return stations_[id].radius; };
    const double least = 0.65 * radius(std::ranges::max(order, {}, radius));
    std::erase_if(order, [&](Index id) { return radius(id) < least; });
  }
  return order;
}

/// The nearest ones, and a share of the others that moves outward with each search.
std::vector<Index> Follower::next_stations(std::size_t far_ones) {
  std::vector<Index> chosen = search_.stations_by_distance(pose().position);
  if (unsearched_.empty()) {
    // A scope gets along faster where the airway is wide.
    unsearched_ = chosen;
    std::ranges::sort(unsearched_, std::greater(), [&](Index id) {
      return distance(stations_[id].position, pose().position) / stations_[id].radius;
    });
  }
  chosen.resize(std::min(chosen.size(), kNearStations));
  for (; chosen.size() < kNearStations + far_ones && !unsearched_.empty(); unsearched_.pop_back()) {
    if (std::ranges::find(chosen, unsearched_.back()) == chosen.end()) chosen.push_back(unsearched_.back());
  }
  return chosen;
}

void Follower::admit(const std::vector<Candidate>& rivals) {
  const Course leader = courses_.front();
  // A jump needs the more proof the longer it is, and the better the leader fits.
  const auto burden = [&](const Pose& at) {
    return (0.1 + 0.3 * std::log1p(distance(at.position, trusted_.sight.pose.position) / 10)) *
           (1 + quality(leader.misfit));
  };
  for (const Candidate& found : rivals) {
    if (quality(found.misfit) == 0) continue;
    double lag = burden(found.sight.pose);
    if (trial_) lag = std::max(0.1, lag - burden(leader.belief.sight.pose));
    courses_.push_back(
        {belief_after(found), found.misfit, std::log(found.misfit), has_begun_ || options_.start ? lag : 0});
  }
}

void Follower::challenge(std::span<const Index> stations) {
  frames_unchallenged_ = 0;
  // A leader in a wrong place bends its light to suit, so the light is the last trusted one.
  admit(search_.search(registration_, frame_, stations, trusted_));
}

Index Follower::frames_per_round() const {
  return divide_up(search_.start_count(), Index{kFarStations});
}

void Follower::search_if_due(bool has_worsened) {
  const double fit = quality(courses_.front().misfit);
  ++frames_unchallenged_;
  if (!has_begun_ && (!trial_ || trial_->frames % 2 == 0)) {
    if (fit < kPoorQuality || !options_.start_orientation) challenge(first_stations());
  } else if (trial_) {
    if (trial_->frames <= 2 * frames_per_round() || frames_unchallenged_ >= kShortPause)
      challenge(next_stations(trial_->frames == 0 ? 0 : kFarStations));
  } else if (frames_unchallenged_ >= (fit < kPoorQuality ? kShortPause : kLongPause)) {
    // A wrong place can fit tolerably, so even a leader beyond doubt is challenged now and then.
    challenge(next_stations(fit < kPoorQuality ? kFarStations : kNearStations));
  } else if (has_worsened || frames_unchallenged_ % kProbePause == 0) {
    admit(search_.probe(registration_, frame_, courses_.front().belief));
  }
}

void Follower::rank() {
  const double least_misfit = std::ranges::min(courses_, {}, &Course::misfit).misfit;
  // Among fits that all fail, the least bad one tells nothing.
  const double weight = ramp(quality(least_misfit), 0, 0.5);
  // Rivals that only do as well as a good leader drop out in time.
  const double cost_of_following = 0.03 * std::pow(quality(courses_.front().misfit), 2);
  for (Course& course : courses_) {
    // There is no room to turn round.
    const Pose& at = course.belief.sight.pose;
    const double backward = ramp(dot(at.ahead, station_near(stations_, at.position).ahead), 0.2, -0.5);
    course.lag +=
        weight * (course.cost + backward / 2) + (&course == courses_.data() ? 0 : cost_of_following);
  }
  std::ranges::stable_sort(courses_, {}, &Course::lag);
  std::vector<Course> kept;
  for (Course course : courses_) {
    course.lag -= courses_.front().lag;
    const auto is_alike = [&](const Course& other) {
      return are_alike(other.belief.sight.pose, course.belief.sight.pose);
    };
    // The best fit stays in the race, however far it has to catch up.
    const bool has_a_chance =
        course.misfit == least_misfit || (kept.size() < kMostCourses && course.lag < kHopelessLag);
    if (has_a_chance && std::ranges::none_of(kept, is_alike)) kept.push_back(course);
  }
  courses_ = std::move(kept);
}

void Follower::note_pace(const Pose& before, bool has_fit) {
  // The step that ends a spell without fits holds that spell's error too.
  if (has_fit && frames_unseen_ == 0 && has_begun_) {
    shift_pace_ = (shift_pace_ + before.to_camera(pose().position - before.position)) / 2;
    turn_pace_ = (turn_pace_ + turn_between(before, pose())) / 2;
  } else {
    shift_pace_ = shift_pace_ * 0.9;
    turn_pace_ = turn_pace_ * 0.8;
  }
  frames_unseen_ = has_fit ? 0 : frames_unseen_ + 1;
}

void Follower::open_trial() {
  if (trial_) return;
  trial_ = Trial();
  unsearched_.clear();
}

void Follower::weigh_trial() {
  const double misfit = courses_.front().misfit;
  ++trial_->frames;
  if (quality(misfit) == 0) return;
  ++trial_->fitted_frames;
  // Airways look alike. A place must fit as the trusted one did, or else outlast a search of all the others.
  constexpr double kLongJump = 15;
  const bool is_near = is_placed_ && distance(pose().position, trusted_.sight.pose.position) < kLongJump;
  const double convincing =
      std::max(is_near ? 1.1 * trusted_misfit_ : 0, std::min(expected_misfit(), kTellingMisfit));
  const Index rounds = is_placed_ && misfit > kSuddenRise * expected_misfit() ? 3 : 1;
  if (misfit < convincing || trial_->fitted_frames > rounds * frames_per_round()) {
    trial_.reset();
    usual_misfit_ = std::max(usual_misfit_, misfit);
  }
}

void Follower::trust_leader() {
  const Course& leader = courses_.front();
  trusted_ = leader.belief;
  trusted_misfit_ = leader.misfit;
  usual_misfit_ = std::lerp(usual_misfit_, leader.misfit, is_placed_ ? 0.05 : 1);
  is_placed_ = true;
}

void Follower::follow(const Image& frame, const std::optional<Motion>& motion) {
  const Pose before = pose();
  const double misfit_before = courses_.front().misfit;
  predict(motion);
  // Where the wall has little shape to match, the video's own motion carries the pose for a few frames.
  const double carried = motion ? 0.87 * confidence_ * ramp(motion->confidence, 0.1, 0.3) : 0;
  confidence_ = 0;
  const bool is_usable = frame_.take(frame);
  if (is_usable) correct();
  const double misfit = courses_.front().misfit;
  const bool has_fit = is_usable && quality(misfit) > 0;
  note_pace(before, has_fit);
  const bool is_cut = motion && motion->confidence == 0;
  const bool is_suspect =
      is_placed_ ? !has_fit || is_cut || misfit > kSuddenRise * misfit_before : !options_.start;
  if (is_suspect) open_trial();
  if (!is_usable) return;

  search_if_due(misfit > 1.12 * misfit_before);
  rank();
  const Course& leader = courses_.front();
  const double fit = quality(leader.misfit);
  if (fit == 0) open_trial();
  if (fit > 0 && !has_begun_) {
    has_begun_ = true;
    if (!options_.start) trusted_.sight.pose = pose();
  }
  if (trial_) weigh_trial();
  if (!trial_) trust_leader();
  // The usual misfit creeps up while nothing fits, in case the wall has changed its look.
  if (fit == 0 && is_placed_) usual_misfit_ = std::lerp(usual_misfit_, std::min(leader.misfit, 1.0), 0.005);

  const double margin = courses_.size() > 1 ? ramp(courses_[1].lag, -0.3, 0.5) : 1;
  const double standing = is_placed_ && trial_ ? ramp(leader.misfit / expected_misfit(), 1.5, 0.9) : 1;
  confidence_ = std::max(fit * margin * standing, carried);
}

}  // namespace tubula
