#include "tubula/navigate/register/pose_search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// How much each term of the light differs between bronchoscopes, as a standard deviation.
constexpr Light kLightSpread{
    {0.36F, 0.18F, 0.05F, 0.15F, 0.18F, 0.12F, 0.42F, 0.42F, 0.3F, 0.05F, 0.42F, 0.42F}};

double squared(double value) {
  return value * value;
}

void keep_best(std::vector<Candidate>& candidates, std::size_t most) {
  std::vector<const Candidate*> order;
  order.reserve(candidates.size());
  for (const Candidate& candidate : candidates) order.push_back(&candidate);
  std::ranges::stable_sort(order, {}, &Candidate::cost);
  std::vector<Candidate> kept;
  for (const Candidate* candidate : order) {
    const auto is_alike = [&](const Candidate& other) {
      return are_alike(other.sight.pose, candidate->sight.pose);
    };
    if (kept.size() < most && std::ranges::none_of(kept, is_alike)) kept.push_back(*candidate);
  }
  candidates = std::move(kept);
}

/// The firmness of a guess whose pose and exposure are only roughly right.
std::shared_ptr<const TermMatrix> with_only_the_light_of(const Belief& known) {
  TermMatrix covariance{};
  for (int a = term::gain + 1; a < term::count; ++a)
    std::copy(&known.covariance[a][term::gain + 1], known.covariance[a].end(),
              &covariance[a][term::gain + 1]);
  covariance[term::gain][term::gain] = squared(0.6);
  loosen(covariance, {2.5, 2.5, 4}, {0.3, 0.3, 0.4});
  return std::make_shared<const TermMatrix>(inverse(covariance));
}

}  // namespace

Belief first_belief(const Pose& pose, double radius) {
  Belief belief{{pose, light_for(radius)}};
  for (int i = kPoseTerms; i < term::count; ++i) belief.covariance[i][i] = squared(kLightSpread[i]);
  return belief;
}

void loosen(TermMatrix& covariance, const Vec3& shift, const Vec3& turn) {
  for (int axis = 0; axis < 3; ++axis) {
    covariance[term::shift + axis][term::shift + axis] += squared(shift[axis]);
    covariance[term::turn + axis][term::turn + axis] += squared(turn[axis]);
  }
}

void age_light(Belief& belief) {
  // The light drifts back toward the usual one, so that a spell of bad fits leaves no lasting harm.
  constexpr double kKept = 1 - 0.01;
  constexpr double kExposureChange = 0.1;
  const Light usual = light_for(1);
  TermMatrix& covariance = belief.covariance;
  for (int i = term::gain + 1; i < term::count; ++i) {
    belief.sight.light[i] = static_cast<float>(std::lerp(usual[i], belief.sight.light[i], kKept));
    for (int other = 0; other < term::count; ++other) {
      covariance[i][other] *= kKept;
      covariance[other][i] *= kKept;
    }
    covariance[i][i] += (1 - kKept * kKept) * squared(kLightSpread[i]);
  }
  covariance[term::gain][term::gain] += squared(kExposureChange);
}

bool are_alike(const Pose& a, const Pose& b) {
  return distance(a.position, b.position) < 1.5 && norm(turn_between(a, b)) < 0.15;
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
      if (since_start[i] < std::max(1.5, 0.45 * station.radius)) continue;
    }
    since_start[i] = 0;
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

std::vector<Candidate> PoseSearch::search(Registration& registration, const FramePooler& frame,
                                          std::span<const Index> stations, const Belief& known) const {
  constexpr int kRolls = 10;
  const auto firmness = with_only_the_light_of(known);

  // Each camera is turned so that it sees the lumen lead where it does in the frame.
  const Vec3 tilt = cross(frame.opening(), Vec3{0, 0, 1});
  const Vec3 aiming = normalized(tilt) * std::asin(std::min(norm(tilt), 1.0));
  std::vector<Candidate> candidates;
  candidates.reserve(stations.size() * kRolls);
  for (const Index id : stations) {
    Sight sight = known.sight;
    sight.light[term::gain] = light_for(stations_[id].radius)[term::gain];
    const Pose upright = looking_along(stations_[id].position, openings_[id]);
    for (int roll = 0; roll < kRolls; ++roll) {
      // Neighbouring stations fill each other's gaps.
      const double turns = roll / static_cast<double>(kRolls) + 0.382 * static_cast<double>(id);
      sight.pose = upright.moved({}, {0, 0, 2 * std::numbers::pi * turns}).moved({}, aiming);
      candidates.emplace_back(sight, firmness);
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
  const Pose& pose = known.sight.pose;
  const Station& station = station_near(stations_, pose.position);
  const auto firmness = with_only_the_light_of(known);
  std::vector<Candidate> candidates;
  for (const double radii : {-0.9, -0.45, 0.45, 0.9}) {
    Sight sight = known.sight;
    sight.pose.position =
        wall_.slide(pose.position, pose.position + station.ahead * (radii * station.radius));
    candidates.emplace_back(sight, firmness);
  }
  registration.fit_shading(frame.coarse(), candidates, 4);
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return are_alike(candidate.sight.pose, pose); });
  keep_best(candidates, 2);
  registration.fit_shading(frame.fine(), candidates, 4);
  return candidates;
}

}  // namespace tubula
