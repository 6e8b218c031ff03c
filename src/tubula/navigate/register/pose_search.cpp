#include "tubula/navigate/register/pose_search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct PoseSearchParameters {
  double light_persistence = 1 - 0.01;  ///< Per frame. The rest drifts back, which undoes bad fits.
  double exposure_change = 0.1;         ///< Per frame, in doublings.
  double same_pose_mm = 1.5;            ///< Nearer fits are one answer.
  double same_pose_rad = 0.15;
  double rival_mm = 4;
  double rival_rad = 0.4;
  int kept_rivals = 3;
  double start_spacing_radii = 0.45;  ///< Within the reach of a fit.
  int rolls = 10;                     ///< Each start is tried at so many, for the same reason.
  Vec3 guess_shift_mm{2.5, 2.5, 4};   ///< How far off a start may be, as standard deviations.
  Vec3 guess_turn_rad{0.3, 0.3, 0.4};
  double guess_exposure = 0.6;  ///< In doublings.
} kSearch;

/// How much each term of the light differs between bronchoscopes, as a standard deviation.
constexpr Light kLightSpread{
    {0.36F, 0.18F, 0.05F, 0.15F, 0.18F, 0.12F, 0.42F, 0.42F, 0.3F, 0.05F, 0.42F, 0.42F}};

double squared(double value) {
  return value * value;
}

/// And in any case a few rivals of the best one, which is judged by them. Some will yet come round to it.
void keep_best(std::vector<Candidate>& candidates, std::size_t most,
               int fewest_rivals = kSearch.kept_rivals) {
  std::vector<const Candidate*> order;
  order.reserve(candidates.size());
  for (const Candidate& candidate : candidates) order.push_back(&candidate);
  std::ranges::stable_sort(order, {}, &Candidate::cost);
  std::vector<Candidate> kept;
  int rivals = 0;
  for (const Candidate* candidate : order) {
    const auto is_alike = [&](const Candidate& other) {
      return are_alike(other.state.pose, candidate->state.pose);
    };
    const bool is_needed =
        rivals < fewest_rivals && are_rivals(order.front()->state.pose, candidate->state.pose);
    if ((!is_needed && kept.size() >= most) || std::ranges::any_of(kept, is_alike)) continue;
    kept.push_back(*candidate);
    rivals += is_needed ? 1 : 0;
  }
  candidates = std::move(kept);
}

/// The precision of a guess whose pose and exposure are only roughly right.
std::shared_ptr<const TermMatrix> with_only_the_light_of(const Belief& known) {
  TermMatrix covariance{};
  for (int a = term::gain + 1; a < term::count; ++a)
    std::copy(&known.covariance[a][term::gain + 1], known.covariance[a].end(),
              &covariance[a][term::gain + 1]);
  covariance[term::gain][term::gain] = squared(kSearch.guess_exposure);
  add_process_noise(covariance, kSearch.guess_shift_mm, kSearch.guess_turn_rad);
  return std::make_shared<const TermMatrix>(inverse(covariance));
}

}  // namespace

Belief first_belief(const Pose& pose, double radius) {
  Belief belief{{pose, light_for(radius)}};
  for (int i = kPoseTerms; i < term::count; ++i) belief.covariance[i][i] = squared(kLightSpread[i]);
  return belief;
}

Candidate candidate_for(const Belief& belief) {
  return {belief.state, std::make_shared<const TermMatrix>(inverse(belief.covariance))};
}

void add_process_noise(TermMatrix& covariance, const Vec3& shift, const Vec3& turn) {
  for (int axis = 0; axis < 3; ++axis) {
    covariance[term::shift + axis][term::shift + axis] += squared(shift[axis]);
    covariance[term::turn + axis][term::turn + axis] += squared(turn[axis]);
  }
}

void predict_light(Belief& belief) {
  const Light usual = light_for(1);
  TermMatrix& covariance = belief.covariance;
  for (int i = term::gain + 1; i < term::count; ++i) {
    belief.state.light[i] =
        static_cast<float>(std::lerp(usual[i], belief.state.light[i], kSearch.light_persistence));
    for (int other = 0; other < term::count; ++other) {
      covariance[i][other] *= kSearch.light_persistence;
      covariance[other][i] *= kSearch.light_persistence;
    }
    covariance[i][i] +=
        (1 - kSearch.light_persistence * kSearch.light_persistence) * squared(kLightSpread[i]);
  }
  covariance[term::gain][term::gain] += squared(kSearch.exposure_change);
}

bool are_alike(const Pose& a, const Pose& b) {
  return distance(a.position, b.position) < kSearch.same_pose_mm &&
         norm(turn_between(a, b)) < kSearch.same_pose_rad;
}

bool are_rivals(const Pose& a, const Pose& b) {
  return distance(a.position, b.position) > kSearch.rival_mm || norm(turn_between(a, b)) > kSearch.rival_rad;
}

PoseSearch::PoseSearch(const Context& context, const Wall& wall, const std::vector<Station>& stations,
                       const Lens& coarse)
    : wall_(wall), stations_(stations), openings_(stations.size()) {
  std::vector<Pose> poses;
  std::vector<double> since_start(stations.size());
  for (Index i = 0; i < std::ssize(stations); ++i) {
    const Station& station = stations[i];
    if (!station.reachable) continue;
    if (station.before >= 0) {
      since_start[i] =
          since_start[station.before] + distance(station.position, stations[station.before].position);
      if (since_start[i] < std::max(1.5, kSearch.start_spacing_radii * station.radius)) continue;
    }
    since_start[i] = 0;
    summed_weights_.push_back((starts_.empty() ? 0 : summed_weights_.back()) + station.radius);
    starts_.push_back(i);
    poses.push_back(looking_along(station.position, station.ahead));
  }
  const Index cells = coarse.width * coarse.height;
  const Image depths = to_host(context, wall.view(poses, coarse, {.colour = false, .depth = true}).depth);
  std::vector<float> brightness(cells);
  const std::vector<float> weights(cells, 1);
  for (std::size_t i = 0; i < starts_.size(); ++i) {
    const auto radius = static_cast<float>(stations[starts_[i]].radius);
    std::transform(depths.data<float>() + i * cells, depths.data<float>() + (i + 1) * cells,
                   brightness.begin(),
                   [&](float depth) { return std::log2(radius / std::max(depth, 0.2F) + kDarkness); });
    openings_[starts_[i]] = poses[i].to_patient(darkest_direction(coarse, brightness, weights));
  }
}

std::vector<Index> PoseSearch::stations_by_distance(const Vec3& point) const {
  std::vector<Index> order = starts_;
  std::ranges::sort(order, {}, [&](Index i) { return distance(stations_[i].position, point); });
  return order;
}

Index PoseSearch::scattered_station(Index n) const {
  const double share = std::fmod(static_cast<double>(n) * std::numbers::phi, 1);
  return starts_[std::ranges::lower_bound(summed_weights_, share * summed_weights_.back()) -
                 summed_weights_.begin()];
}

std::vector<Candidate> PoseSearch::search(Registration& registration, const FramePooler& frame,
                                          std::span<const Index> stations, const Belief& known) const {
  const auto precision = with_only_the_light_of(known);

  // Each camera is turned so that it sees the lumen lead where it does in the frame.
  const Vec3 tilt = cross(frame.opening(), Vec3{0, 0, 1});
  const Vec3 aiming = normalized(tilt) * std::asin(std::min(norm(tilt), 1.0));
  std::vector<Candidate> candidates;
  candidates.reserve(stations.size() * kSearch.rolls);
  for (const Index id : stations) {
    ViewState state = known.state;
    state.light[term::gain] = light_for(stations_[id].radius)[term::gain];
    const Pose upright = looking_along(stations_[id].position, openings_[id]);
    for (int roll = 0; roll < kSearch.rolls; ++roll) {
      // Neighbouring stations fill each other's gaps.
      const double turns = roll / static_cast<double>(kSearch.rolls) + 0.382 * static_cast<double>(id);
      state.pose = upright.moved({}, {0, 0, 2 * std::numbers::pi * turns}).moved({}, aiming);
      candidates.emplace_back(state, precision);
    }
  }
  registration.fit_shading(frame.coarse(), candidates, 2);
  keep_best(candidates, std::max<std::size_t>(8, candidates.size() / 5));
  registration.fit_shading(frame.coarse(), candidates, 5);
  keep_best(candidates, 6);
  registration.fit_shading(frame.fine(), candidates, 5);
  keep_best(candidates, 4);
  return candidates;
}

std::vector<Candidate> PoseSearch::probe(Registration& registration, const FramePooler& frame,
                                         const Belief& known) const {
  const Pose& pose = known.state.pose;
  const Station& station = station_near(stations_, pose.position);
  const auto precision = with_only_the_light_of(known);
  std::vector<Candidate> candidates;
  for (const double radii : {-0.9, -0.45, 0.45, 0.9}) {
    ViewState state = known.state;
    state.pose.position =
        wall_.slide(pose.position, pose.position + station.ahead * (radii * station.radius));
    candidates.emplace_back(state, precision);
  }
  registration.fit_shading(frame.coarse(), candidates, 4);
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return are_alike(candidate.state.pose, pose); });
  keep_best(candidates, 2, 0);
  registration.fit_shading(frame.fine(), candidates, 4);
  return candidates;
}

}  // namespace tubula
