// After Hoover and Goldbaum (IEEE TMI 22(8), 2003).

#include <algorithm>
#include <cmath>

#include "tubula/anatomy/retina/landmarks.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::retina {
namespace {

/// Lengths are in the pixels of profiles.hpp.
constexpr struct {
  Index trunks = 700;  // The widest stations.
  float reach = 260;
  float blur = 25;  // A vessel that passes a place so closely still counts.
  double step = 24;
  int shifts = 3;
  double usual = 0.75;
  Index fewest_trunks = 300;  // With fewer, the vessels are no whole retina's.
  double disc_widths = 15;    // A disc's diameter, in those of the widest veins.
} kConvergence;

}  // namespace

Convergence::Convergence(const Graph& graph, const std::vector<Station>& stations, double pixel)
    : pixel_(pixel) {
  std::vector<float> radii;
  radii.reserve(stations.size());
  for (const Station& station : stations) radii.push_back(static_cast<float>(station.radius));
  widest_ = 2 * quantile(radii, 0.98);
  const double share = static_cast<double>(kConvergence.trunks) / static_cast<double>(radii.size() + 1);
  const float least = quantile(radii, std::max(1 - share, 0.0));
  float sum = 0;
  for (const Station& station : stations) {
    if (static_cast<float>(station.radius) < least) continue;
    const std::vector<Vec3>& points = graph.branches[station.branch].points;
    const Vec3 run =
        points[std::min<Index>(station.end, std::ssize(points) - 1)] - points[std::max(station.first - 1, 0)];
    const auto weight = static_cast<float>(std::min(2 * station.radius / widest_, 1.0));
    trunks_.push_back({(station.position / pixel).as<float>(), normalized(run).as<float>(), weight * weight});
    sum += trunks_.back().weight;
  }
  for (Trunk& trunk : trunks_) trunk.weight /= sum;
}

double Convergence::at(const Vec3& place) const {
  const Vec3f here = (place / pixel_).as<float>();
  std::array<float, 8> sectors{};
  for (const Trunk& trunk : trunks_) {
    const Vec3f offset = trunk.position - here;
    const float square = dot(offset, offset);
    const float nearness = 1 - square / (kConvergence.reach * kConvergence.reach);
    if (nearness <= 0) continue;
    const float miss = cross(offset, trunk.tangent).z;
    const float aim = 1 - miss * miss / (square + kConvergence.blur * kConvergence.blur);
    const int sector =
        (offset.x > 0 ? 1 : 0) + (offset.y > 0 ? 2 : 0) + (std::abs(offset.x) > std::abs(offset.y) ? 4 : 0);
    sectors[sector] += trunk.weight * nearness * aim * aim * aim * aim;
  }
  // One trunk points at every place along itself, so many directions count for more.
  double score = 0;
  for (const float sector : sectors) score += std::sqrt(sector);
  return score / kConvergence.usual;
}

std::optional<Disc> Convergence::guess() const {
  if (std::ssize(trunks_) < kConvergence.fewest_trunks) return std::nullopt;
  Vec3 best;
  double most = 0;
  const auto consider = [&](const Vec3& place) {
    const double score = at(place);
    if (score > most) best = place;
    most = std::max(most, score);
  };
  for (std::size_t i = 0; i < trunks_.size(); i += 2) consider(trunks_[i].position.as<double>() * pixel_);
  for (double step = kConvergence.step; step > 2; step /= 2) {
    const Vec3 around = best;
    for (const double x : {-step, 0.0, step}) {
      for (const double y : {-step, 0.0, step}) consider(around + Vec3{x, y, 0} * pixel_);
    }
  }
  // The arcades point a little past the disc, which is where the trunks crowd.
  const double diameter = kConvergence.disc_widths * widest_;
  for (int round = 0; round < kConvergence.shifts; ++round) {
    Vec3 sum = best * 1e-9;
    double weights = 1e-9;
    for (const Trunk& trunk : trunks_) {
      const Vec3 place = trunk.position.as<double>() * pixel_;
      const double weight = trunk.weight * ramp(distance(place, best) / diameter, 1, 0.3);
      sum += place * weight;
      weights += weight;
    }
    best = sum / weights;
  }
  return Disc{best, diameter};
}

}  // namespace tubula::retina
