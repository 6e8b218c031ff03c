#include "tubula/navigate/register/follower.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"

#include "tubula/core/statistics.hpp"

namespace tubula {
namespace {

constexpr struct FollowerParameters {
  std::size_t max_hypotheses = 4;    ///< Each costs a registration a frame.
  Index good_search_frames = 16;     ///< Between searches along the centerlines, with a good fit and standing
  Index poor_search_frames = 6;      ///< and without.
  Index probe_frames = 8;            ///< After a search, until a probe along the airway.
  std::size_t near_stations = 6;     ///< Tried in each search,
  std::size_t far_stations = 24;     ///< with this many from the rest of the tree.
  Index adrift_frames = 8;           ///< Lost for so long, a scope may be anywhere,
  Index adrift_search_frames = 4;    ///< and is sought there this often.
  double max_deficit = 1.5;          ///< In log misfit. A hypothesis further behind is dropped.
  double distinctive_misfit = 0.5;   ///< Wrong places seldom fit better.
  Ramp misfit{0.95, 0.7};            ///< To quality: the share of a frame left unexplained,
  Ramp relative_misfit{3.0, 1.3};    ///< and that against earlier frames.
  double poor_quality = 0.6;         ///< Below this, searches come often.
  double relocalise_rise = 1.22;     ///< The right place's misfit changes more slowly.
  double probe_rise = 1.12;          ///< A smaller rise may be a slip by one ring.
  double max_prior_cost = 0.1;       ///< A scope does jerk, so leaving the prediction costs no more.
  double innovation_rate = 0.2;      ///< Per frame, of the running prediction error.
  double long_jump_mm = 15;          ///< Beyond this, another airway may look alike.
  double confidence_decay = 0.87;    ///< Per frame that only the video's motion supports.
  double min_relative_error = 0.15;  ///< Of a motion from the video, at full confidence.
  double min_shift_error_mm = 0.05;  ///< Per frame, even at rest, so that a fit can move the pose.
  double min_turn_error_rad = 0.003;
  Vec3 unseen_shift_mm{0.2, 0.2, 0.5};  ///< Per frame without a motion. A scope mostly moves ahead.
  double unseen_turn_rad = 0.02;
  double velocity_decay = 0.9;  ///< Per frame without a fit, since a hand stops when the view is lost.
  double turn_decay = 0.8;
  double trachea_share = 0.65;      ///< Of the widest radius. A run starts in the trachea.
  double min_jump_cost = 0.1;       ///< In log misfit, so that a tie keeps the leader,
  double jump_cost = 0.3;           ///< and this more for each e-fold of the distance.
  double alternative_cost = 0.03;   ///< Per frame, so that one that only ties drops out.
  Ramp backward{0.2, -0.5};         ///< The cosine to the airway. There is no room to turn round.
  double usual_misfit_rate = 0.05;  ///< Per trusted frame, of the running misfit,
  double lost_misfit_rate = 0.005;  ///< and per lost one.
  Ramp lead{-0.3, 0.5};             ///< To confidence: the log misfit by which the leader is ahead,
  Ramp expected_misfit{1.5, 0.9};   ///< and while relocalising, its misfit over the expected.
  Ramp uncertainty_mm{3.25, 2};     ///< And its uncertainty, so that it is lost at 3 mm.
  double close_misfit = 1.35;       ///< A rival that fits within this factor leaves room for doubt.
  double most_frames_per_step = 3;  ///< A change of frame rate repeats no more. The rest is a freeze.
  double suspicion_rate = 0.02;     ///< Per frame.
} kFollower;

Belief belief_after(const Candidate& candidate) {
  TermMatrix precision = *candidate.precision;
  for (int a = 0; a < term::count; ++a) {
    for (int b = 0; b <= a; ++b) precision[a][b] += candidate.evidence[a][b];
  }
  return {candidate.state, inverse(precision)};
}

double degrees_of(const Vec3& turn) {
  return norm(turn) * 180 / std::numbers::pi;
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
      usual_misfit_(kFollower.distinctive_misfit) {
  const Station& first = options.start ? station_near(stations, *options.start) : stations.front();
  const Vec3 position = wall.slide(first.position, options.start.value_or(first.position));
  const Pose pose = options.start_orientation ? Pose::from_quaternion(position, *options.start_orientation)
                                              : looking_along(position, first.ahead);
  trusted_ = first_belief(pose, first.radius);
  hypotheses_.push_back({trusted_});
  add_process_noise(hypotheses_[0].belief.covariance, {2, 2, 2}, {0.15, 0.15, 0.15});
}

void Follower::predict(const std::optional<Motion>& motion) {
  // What the video does not tell is made up from the recent velocity.
  const double trust = motion ? ramp(motion->confidence, 0, 0.5) : 0;
  const double extrapolated = motion ? 1 - trust : 0;
  const Motion seen = motion.value_or(Motion());
  const Vec3 shift = seen.shift_mm * trust + velocity_ * extrapolated;
  const Vec3 turn = seen.turn_deg * (trust * std::numbers::pi / 180) + angular_velocity_ * extrapolated;

  // A wrong velocity errs the same way frame after frame.
  const double unobserved = std::sqrt(1 - trust + 2 * static_cast<double>(frames_unseen_));
  const double relative_error = kFollower.min_relative_error + (1 - seen.confidence) / 2;
  const double shift_error = kFollower.min_shift_error_mm + shift_innovation_ + relative_error * norm(shift);
  const double turn_error = kFollower.min_turn_error_rad + turn_innovation_ + relative_error * norm(turn) +
                            kFollower.unseen_turn_rad * unobserved;
  for (Hypothesis& hypothesis : hypotheses_) {
    Pose& pose = hypothesis.belief.state.pose;
    const Vec3 before = pose.position;
    pose = pose.moved(shift, turn);
    pose.position = wall_.slide(before, pose.position);
    // A long run of frames without a fit must not make the next one unbounded.
    TermMatrix& covariance = hypothesis.belief.covariance;
    if (covariance[term::turn][term::turn] < 0.1)
      add_process_noise(covariance, Vec3{1, 1, 1} * shift_error + kFollower.unseen_shift_mm * unobserved,
                        Vec3{1, 1, 1} * turn_error);
    predict_light(hypothesis.belief);
  }
  predict_light(trusted_);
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
  return kFollower.misfit(misfit) * (is_placed_ ? kFollower.relative_misfit(misfit / usual_misfit_) : 1);
}

void Follower::correct() {
  std::vector<Candidate> candidates;
  candidates.reserve(hypotheses_.size());
  for (const Hypothesis& hypothesis : hypotheses_) candidates.push_back(candidate_for(hypothesis.belief));
  refine(candidates);
  for (std::size_t i = 0; i < hypotheses_.size(); ++i) {
    hypotheses_[i].misfit = candidates[i].misfit;

    hypotheses_[i].cost =
        std::min(candidates[i].cost, std::log(candidates[i].misfit) + kFollower.max_prior_cost);
    // A frame that no view explains, such as one of bubbles, would only drag the pose away.
    if (quality(candidates[i].misfit) > 0) hypotheses_[i].belief = belief_after(candidates[i]);
  }
  const Candidate& leader = candidates.front();
  if (quality(leader.misfit) == 0) return;
  shift_innovation_ =
      std::lerp(shift_innovation_, distance(leader.expected.pose.position, leader.state.pose.position) / 2,
                kFollower.innovation_rate);
  turn_innovation_ =
      std::lerp(turn_innovation_, norm(turn_between(leader.expected.pose, leader.state.pose)) / 2,
                kFollower.innovation_rate);
}

std::vector<Index> Follower::first_stations() const {
  std::vector<Index> order = search_.stations_by_distance(pose().position);
  if (options_.start) {
    order.resize(std::min(order.size(), kFollower.near_stations));
  } else {
    const auto radius = [&](Index id) { return stations_[id].radius; };
    const double least = kFollower.trachea_share * radius(std::ranges::max(order, {}, radius));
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
  chosen.resize(std::min(chosen.size(), kFollower.near_stations));
  for (; chosen.size() < kFollower.near_stations + far_ones && !unsearched_.empty(); unsearched_.pop_back()) {
    if (std::ranges::find(chosen, unsearched_.back()) == chosen.end()) chosen.push_back(unsearched_.back());
  }
  return chosen;
}

/// Once the scope has been lost for a while, neither the leader's place nor its light says anything of where
/// it is. A search that moves outward from there would trail a moving scope, and start over at each setback.
void Follower::search_everywhere() {
  std::vector<Index> stations(kFollower.far_stations);
  for (Index& id : stations) id = search_.scattered_station(scattered_++);
  for (const Candidate& found : search_.search(registration_, frame_, stations, first_belief(pose(), 1))) {
    // The others would be rivals enough to keep a right leader from ever being trusted.
    if (found.misfit < hypotheses_.front().misfit) admit(found, kFollower.min_jump_cost);
  }
}

/// A pose has what any hypothesis about the same place has earned.
Standing Follower::standing_at(const Pose& at) const {
  const auto same = std::ranges::find_if(
      hypotheses_, [&](const Hypothesis& other) { return !are_rivals(other.belief.state.pose, at); });
  return same == hypotheses_.end() ? Standing(suspicion_) : same->standing;
}

void Follower::weigh_against(const std::vector<Candidate>& alternatives) {
  std::vector<std::pair<Pose, double>> fits;
  fits.reserve(alternatives.size() + hypotheses_.size());
  for (const Candidate& found : alternatives) fits.emplace_back(found.state.pose, found.misfit);
  for (const Hypothesis& other : hypotheses_) fits.emplace_back(other.belief.state.pose, other.misfit);
  for (Hypothesis& hypothesis : hypotheses_) {
    const Pose& own = hypothesis.belief.state.pose;
    std::optional<double> least;
    hypothesis.rivals_reach = {};
    for (const auto& [at, misfit] : fits) {
      if (!are_rivals(at, own)) continue;
      least = std::min(least.value_or(misfit), misfit);
      if (misfit > kFollower.close_misfit * hypothesis.misfit) continue;
      Uncertainty& reach = hypothesis.rivals_reach;
      reach = {std::max(reach.mm, distance(at.position, own.position)),
               std::max(reach.degrees, degrees_of(turn_between(at, own)))};
    }
    if (least) hypothesis.standing.weigh(hypothesis.misfit, *least, frames_since_search_, suspicion_);
  }
}

void Follower::admit(const Candidate& found, double deficit) {
  if (quality(found.misfit) == 0) return;
  hypotheses_.push_back(
      {belief_after(found), found.misfit, std::log(found.misfit), deficit, standing_at(found.state.pose)});
}

void Follower::admit(const std::vector<Candidate>& alternatives) {
  const Hypothesis leader = hypotheses_.front();
  // A jump needs the more evidence the longer it is, and the better the leader fits.
  const auto jump_penalty = [&](const Pose& at) {
    return (kFollower.min_jump_cost +
            kFollower.jump_cost * std::log1p(distance(at.position, trusted_.state.pose.position) / 10)) *
           (1 + quality(leader.misfit));
  };
  for (const Candidate& found : alternatives) {
    double deficit = jump_penalty(found.state.pose);
    if (relocalisation_)
      deficit = std::max(kFollower.min_jump_cost, deficit - jump_penalty(leader.belief.state.pose));
    admit(found, has_begun_ || options_.start ? deficit : 0);
  }
}

void Follower::search_at(std::span<const Index> stations) {
  // A leader in a wrong place bends its light to suit, so the light is the last trusted one.
  const std::vector<Candidate> alternatives = search_.search(registration_, frame_, stations, trusted_);
  admit(alternatives);
  weigh_against(alternatives);
  frames_since_search_ = 0;
}

Index Follower::frames_per_round() const {
  return divide_up(search_.start_count(), Index{kFollower.far_stations});
}

void Follower::search_if_due(bool has_worsened) {
  const double fit = quality(hypotheses_.front().misfit);
  const Standing& standing = hypotheses_.front().standing;
  const bool is_good = fit >= kFollower.poor_quality && standing.trust() == 1;
  ++frames_since_search_;
  if (!has_begun_ && (!relocalisation_ || relocalisation_->frames % 2 == 0)) {
    search_at(first_stations());
  } else if (relocalisation_) {
    if (relocalisation_->frames <= 2 * frames_per_round() ||
        frames_since_search_ >= kFollower.poor_search_frames)
      search_at(next_stations(relocalisation_->frames == 0 ? 0 : kFollower.far_stations));
  } else if (!standing.is_tested() || frames_since_search_ >= (is_good ? kFollower.good_search_frames
                                                                       : kFollower.poor_search_frames)) {
    // A wrong place can fit tolerably, so there is a search now and then even so.
    search_at(next_stations(fit < kFollower.poor_quality ? kFollower.far_stations : kFollower.near_stations));
  } else if (has_worsened || frames_since_search_ % kFollower.probe_frames == 0) {
    admit(search_.probe(registration_, frame_, hypotheses_.front().belief));
  }
}

void Follower::rank() {
  const double least_misfit = std::ranges::min(hypotheses_, {}, &Hypothesis::misfit).misfit;
  // Among fits that all fail, the least bad one tells nothing.
  const double weight = ramp(quality(least_misfit), 0, 0.5);
  const double alternative_cost =
      kFollower.alternative_cost * std::pow(quality(hypotheses_.front().misfit), 2);
  for (Hypothesis& hypothesis : hypotheses_) {
    const Pose& at = hypothesis.belief.state.pose;
    const double backward = kFollower.backward(dot(at.ahead, station_near(stations_, at.position).ahead));
    hypothesis.deficit += weight * (hypothesis.cost + backward / 2) +
                          (&hypothesis == hypotheses_.data() ? 0 : alternative_cost);
  }
  std::ranges::stable_sort(hypotheses_, {}, &Hypothesis::deficit);
  std::vector<Hypothesis> kept;
  for (Hypothesis hypothesis : hypotheses_) {
    hypothesis.deficit -= hypotheses_.front().deficit;
    const auto is_alike = [&](const Hypothesis& other) {
      return are_alike(other.belief.state.pose, hypothesis.belief.state.pose);
    };
    // The best fit is kept, whatever its deficit.
    const bool is_viable = hypothesis.misfit == least_misfit || (kept.size() < kFollower.max_hypotheses &&
                                                                 hypothesis.deficit < kFollower.max_deficit);
    if (is_viable && std::ranges::none_of(kept, is_alike)) kept.push_back(hypothesis);
  }
  hypotheses_ = std::move(kept);
}

void Follower::update_velocity(const Pose& before, bool has_fit) {
  // The step that ends a run without fits holds that run's error too.
  if (has_fit && frames_unseen_ == 0 && has_begun_) {
    velocity_ = (velocity_ + before.to_camera(pose().position - before.position)) / 2;
    angular_velocity_ = (angular_velocity_ + turn_between(before, pose())) / 2;
  } else {
    velocity_ = velocity_ * kFollower.velocity_decay;
    angular_velocity_ = angular_velocity_ * kFollower.turn_decay;
  }
  frames_unseen_ = has_fit ? 0 : frames_unseen_ + 1;
}

void Follower::start_relocalisation() {
  if (relocalisation_) return;
  relocalisation_ = Relocalisation();
  unsearched_.clear();
}

void Follower::update_relocalisation() {
  const double misfit = hypotheses_.front().misfit;
  ++relocalisation_->frames;
  if (quality(misfit) == 0) return;
  ++relocalisation_->fitted_frames;
  const bool is_near =
      is_placed_ && distance(pose().position, trusted_.state.pose.position) < kFollower.long_jump_mm;
  const double convincing = std::max(is_near ? 1.1 * trusted_misfit_ : 0,
                                     std::min(expected_misfit(), kFollower.distinctive_misfit));
  const Index rounds = is_placed_ && misfit > kFollower.relocalise_rise * expected_misfit() ? 3 : 1;
  const Hypothesis& leader = hypotheses_.front();
  const bool is_unrivalled = is_near && frames_since_search_ == 0 && leader.standing.trust() == 1 &&
                             leader.rivals_reach.degrees == 0;
  if (is_unrivalled || misfit < convincing || relocalisation_->fitted_frames > rounds * frames_per_round()) {
    relocalisation_.reset();
    usual_misfit_ = std::max(usual_misfit_, misfit);
  }
}

void Follower::trust_leader() {
  const Hypothesis& leader = hypotheses_.front();
  trusted_ = leader.belief;
  trusted_misfit_ = leader.misfit;
  usual_misfit_ = std::lerp(usual_misfit_, leader.misfit, is_placed_ ? kFollower.usual_misfit_rate : 1);
  is_placed_ = true;
}

void Follower::wait() {
  ++frames_waited_;
}

Uncertainty Follower::own_uncertainty() const {
  const Uncertainty seen = uncertainty_of(hypotheses_.front().belief, hypotheses_.front().misfit);
  const auto waited = static_cast<double>(frames_waited_) / frames_per_step_;
  return {seen.mm + norm(velocity_) * waited, seen.degrees + degrees_of(angular_velocity_) * waited};
}

double Follower::confidence() const {
  return confidence_ * hypotheses_.front().standing.trust() * kFollower.uncertainty_mm(own_uncertainty().mm);
}

Uncertainty Follower::uncertainty() const {
  const Uncertainty own = own_uncertainty();
  const Uncertainty added =
      confidence() < kLeastConfidence ? hypotheses_.front().rivals_reach : Uncertainty();
  return {own.mm + added.mm, std::min(own.degrees + added.degrees, 180.0)};
}

void Follower::follow(const Image& frame, const std::optional<Motion>& motion) {
  frames_per_step_ = std::midpoint(
      frames_per_step_, std::min(kFollower.most_frames_per_step, static_cast<double>(frames_waited_ + 1)));
  frames_waited_ = 0;
  const Pose before = pose();
  const double misfit_before = hypotheses_.front().misfit;
  predict(motion);
  // Where the wall has little shape to match, the video's own motion carries the pose for a few frames.
  const double carried =
      motion ? kFollower.confidence_decay * confidence_ * ramp(motion->confidence, 0.1, 0.3) : 0;
  confidence_ = 0;
  const bool is_usable = frame_.take(frame);
  if (is_usable) correct();
  const double misfit = hypotheses_.front().misfit;
  const bool has_fit = is_usable && quality(misfit) > 0;
  update_velocity(before, has_fit);
  const bool is_cut = motion && motion->confidence == 0;
  const bool is_suspect =
      is_placed_ ? !has_fit || is_cut || misfit > kFollower.relocalise_rise * misfit_before : !options_.start;
  if (is_suspect) start_relocalisation();
  if (!is_usable) return;

  search_if_due(misfit > kFollower.probe_rise * misfit_before);
  if (frames_lost_ >= kFollower.adrift_frames && frames_lost_ % kFollower.adrift_search_frames == 0)
    search_everywhere();
  rank();
  const Hypothesis& leader = hypotheses_.front();
  const double fit = quality(leader.misfit);
  if (fit == 0) start_relocalisation();
  if (fit > 0 && !has_begun_) {
    has_begun_ = true;
    if (!options_.start) trusted_.state.pose = pose();
  }
  if (relocalisation_) update_relocalisation();
  if (!relocalisation_) trust_leader();
  // The usual misfit creeps up while nothing fits, in case the wall has changed its look.
  if (fit == 0 && is_placed_)
    usual_misfit_ = std::lerp(usual_misfit_, std::min(leader.misfit, 1.0), kFollower.lost_misfit_rate);

  const double margin = hypotheses_.size() > 1 ? kFollower.lead(hypotheses_[1].deficit) : 1;
  const double agreement =
      is_placed_ && relocalisation_ ? kFollower.expected_misfit(leader.misfit / expected_misfit()) : 1;
  confidence_ = std::max(fit * margin * agreement, carried);
  if (fit > 0) suspicion_ = std::lerp(suspicion_, leader.standing.distrust(), kFollower.suspicion_rate);
  frames_lost_ = confidence() < kLeastConfidence ? frames_lost_ + 1 : 0;
}

}  // namespace tubula
