#include "tubula/centerline/trace/trace.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/centerline/trace/probe.hpp"
#include "tubula/core/tube_segment.hpp"

namespace tubula {
namespace {

constexpr struct TraversalParameters {
  double step_sigmas = 0.5;      ///< Short enough to stay on a bending ridge.
  double max_jump_sigmas = 8;    ///< Across a gap or a junction.
  double memory_sigmas = 8;      ///< Over which the vessel's usual strength is averaged.
  double min_length_sigmas = 6;  ///< Anything shorter is a blob.
  double max_growth = 1.06;      ///< Of the scale in one step, so that a junction does not swell it.
  double min_cosine = 0.8;       ///< Between one tangent and the next.
  double seed_to_noise = 5;      ///< A place that was searched for needs more contrast
  double jump_to_noise = 4;
  double step_to_noise = 2.5;  ///< than the next step does.
  double lost_share = 0.35;    ///< Of the usual strength. Below it the ridge is lost,
  double fading_share = 0.7;   ///< and below this its tangent wanders.
} kTraversal;

/// A line of ridge points that grows at its back.
class Walk {
 public:
  Walk(const RidgeProbe& probe, const RidgeView& start) : probe_(probe), points_{start} {
    extend();
    if (is_ring_) return;
    std::ranges::reverse(points_);
    for (RidgeView& point : points_) point.tangent = -point.tangent;
    extend();
  }

  bool is_vessel() const {
    double length = 0;
    for (std::size_t i = 1; i < points_.size(); ++i)
      length += distance(points_[i - 1].position, points_[i].position) / points_[i].sigma;
    return length >= kTraversal.min_length_sigmas;
  }

  TracedRidge result() const {
    TracedRidge ridge{.is_ring = is_ring_};
    for (const RidgeView& point : points_)
      ridge.points.push_back({point.position, probe_.radius_at(point.sigma)});
    return ridge;
  }

 private:
  void extend() {
    settled_ = points_.size();
    while (true) {
      const RidgeView& last = points_.back();
      const double sigma = probe_.better_sigma(last, kTraversal.max_growth);
      std::optional<RidgeView> next = advance(last.position, last.tangent, kTraversal.step_sigmas * sigma,
                                              sigma, kTraversal.step_to_noise);
      if (!next) next = recover();
      if (!next || !probe_.contains(next->position) || meets_itself(*next)) return;
      points_.push_back(*next);
    }
  }

  /// The index of the point that lies `length` scales before the last, or of the first.
  std::size_t looking_back(double length) const {
    std::size_t i = points_.size() - 1;
    for (double left = length * points_.back().sigma; i > 0 && left > 0; --i)
      left -= distance(points_[i].position, points_[i - 1].position);
    return i;
  }

  double usual_strength() const {
    const std::size_t first = looking_back(kTraversal.memory_sigmas);
    double sum = 0;
    for (std::size_t i = first; i < points_.size(); ++i) sum += points_[i].strength();
    return sum / static_cast<double>(points_.size() - first);
  }

  /// The crest in the plane that lies `length` ahead, if it continues the ridge.
  std::optional<RidgeView> advance(const Vec3& from, const Vec3& heading, double length, double sigma,
                                   double contrast) const {
    std::optional<RidgeView> next =
        probe_.crest_in_plane(from + heading * length, heading, sigma, (sigma + length) / 2);
    if (!next || !probe_.is_ridge(*next, contrast) ||
        next->strength() < kTraversal.lost_share * usual_strength())
      return std::nullopt;
    if (dot(next->tangent, heading) < 0) next->tangent = -next->tangent;
    return dot(next->tangent, heading) >= kTraversal.min_cosine ? next : std::nullopt;
  }

  /// Looks ever further ahead, at the last scale and the two beside it, to pass a gap or a junction.
  std::optional<RidgeView> recover() {
    // Where a vessel fades, its tangent wanders.
    const double fading = kTraversal.fading_share * usual_strength();
    const Vec3 reached = points_.back().position;
    const std::size_t keep = std::max(settled_, looking_back(3) + 1);
    while (points_.size() > keep && points_.back().strength() < fading) points_.pop_back();

    const RidgeView& last = points_.back();
    const Vec3 heading = normalized(last.tangent + points_[looking_back(1)].tangent);
    const double behind = distance(reached, last.position);
    for (int steps = 2; steps * kTraversal.step_sigmas <= kTraversal.max_jump_sigmas; ++steps) {
      const double length = behind + steps * kTraversal.step_sigmas * last.sigma;
      if (!probe_.contains(last.position + heading * length)) break;
      for (const double factor : {1.0, 0.7, 1.4}) {
        const double sigma = std::clamp(last.sigma * factor, probe_.least_sigma(), probe_.largest_sigma());
        const std::optional<RidgeView> next =
            advance(last.position, heading, length, sigma, kTraversal.jump_to_noise);
        if (next && dot(normalized(next->position - last.position), next->tangent) >= kTraversal.min_cosine) {
          settled_ = points_.size() + 1;
          return next;
        }
      }
    }
    return std::nullopt;
  }

  /// Whether the way to `next` touches an earlier stretch. If that is the start, it closes the ring.
  bool meets_itself(const RidgeView& next) {
    const TubeSegment way{points_.back().position, next.position};
    const std::size_t recent = looking_back(4);
    for (std::size_t i = 0; i < recent; ++i) {
      const Vec3& earlier = points_[i].position;
      if (distance(way.position_at(way.nearest_fraction(earlier)), earlier) >
          std::max(points_[i].sigma, next.sigma))
        continue;
      is_ring_ = i == 0 && dot(points_[0].tangent, next.tangent) > 0;
      if (is_ring_) points_.push_back(points_.front());
      return true;
    }
    return false;
  }

  const RidgeProbe& probe_;
  std::vector<RidgeView> points_;
  std::size_t settled_ = 0;  ///< So many points are never taken back, which makes the walk end.
  bool is_ring_ = false;
};

/// Follows a crest through the scales to the one at which it is strongest.
std::optional<RidgeView> at_own_scale(const RidgeProbe& probe, std::optional<RidgeView> crest) {
  constexpr int kMostRounds = 4;
  for (int round = 0; crest && round < kMostRounds; ++round) {
    const double sigma = probe.better_sigma(*crest, 1.3);
    // What still grows at the largest scale is an organ or the body.
    if (sigma >= probe.largest_sigma()) break;
    if (std::abs(sigma / crest->sigma - 1) < 0.05) return crest;
    crest = probe.crest_in_plane(crest->position, crest->tangent, sigma, sigma);
  }
  return std::nullopt;
}

/// The crests near the seed: first those whose vessel holds it, by strength, and then the rest, by distance.
std::vector<RidgeView> starting_points(const RidgeProbe& probe, const Vec3& seed,
                                       std::optional<double> given_sigma) {
  const double voxel = probe.least_sigma();
  const auto reach = [&](double sigma) { return 2 * probe.radius_at(sigma) + 2 * voxel; };
  std::vector<RidgeView> crests;
  const auto consider = [&](const std::optional<RidgeView>& crest) {
    if (crest && probe.is_ridge(*crest, kTraversal.seed_to_noise) && probe.contains(crest->position) &&
        distance(crest->position, seed) <= reach(crest->sigma))
      crests.push_back(*crest);
  };
  if (given_sigma) {
    const double sigma = std::clamp(*given_sigma, voxel, probe.largest_sigma());
    consider(probe.climb(seed, sigma, reach(sigma)));
    return crests;
  }
  const int half_octaves = static_cast<int>(2 * std::log2(probe.largest_sigma() / voxel));
  for (int i = 0; i < half_octaves; ++i) {
    const double sigma = voxel * std::pow(std::numbers::sqrt2, i);
    consider(at_own_scale(probe, probe.climb(seed, sigma, reach(sigma))));
  }
  std::ranges::stable_sort(crests, {}, [&](const RidgeView& crest) {
    const double outside = distance(crest.position, seed) - probe.radius_at(crest.sigma);
    return std::pair(std::max(outside, 0.0), -crest.strength());
  });
  return crests;
}

}  // namespace

std::optional<TracedRidge> traverse_ridge(const Image& floats, const Vec3& seed,
                                          std::optional<double> sigma) {
  const RidgeProbe probe(floats, seed);
  for (const RidgeView& start : starting_points(probe, seed, sigma)) {
    const Walk walk(probe, start);
    if (walk.is_vessel()) return walk.result();
  }
  return std::nullopt;
}

}  // namespace tubula
