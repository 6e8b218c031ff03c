#include "tubula/graph/measure/tortuosity.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct TortuosityParameters {
  double jitter_voxels = 0.9;        ///< A centerline strays this far without bending,
  double jitter_diameters = 0.1;     ///< and a wide one this far.
  double station_voxels = 2;         ///< The least length that a station averages.
  int max_reach_stations = 4;        ///< Of the local parabola, which must not flatten a bend.
  double max_onward_turn_rad = 0.3;  ///< A sharper turn next to a node is a kink.
  double flip_cosine = -0.5;         ///< A plane that turns by over 120 degrees has flipped.
  double twist_jitter_rad = 0.7;     ///< A twist that turns back by less is noise.
} kTortuosity;

/// A straight line between two points.
class Chord {
 public:
  Chord(const Vec3& from, const Vec3& to)
      : from_(from), run_(to - from), to_share_(run_ * (1 / (dot(run_, run_) + 1e-12))) {}

  double squared_distance(const Vec3& point) const {
    const Vec3 offset = point - from_;
    const Vec3 across = offset - run_ * std::min(std::max(dot(offset, to_share_), 0.0), 1.0);
    return dot(across, across);
  }

 private:
  Vec3 from_;
  Vec3 run_;
  Vec3 to_share_;
};

}  // namespace

double angle_between(const Vec3& a, const Vec3& b) {
  return std::acos(std::clamp(dot(a, b), -1.0, 1.0));
}

void SimplifiedCurve::assign(const Profile& profile, double mean_diameter) {
  chord_ = profile.branch().points.back() - profile.branch().points.front();
  const double tolerance =
      std::max(kTortuosity.jitter_voxels, kTortuosity.jitter_diameters * mean_diameter / resolution_.voxel);
  squared_tolerance_ = tolerance * tolerance;
  place_stations(profile, mean_diameter);
  polygon_.clear();
  bends_.clear();
  if (stations_.empty()) return;
  find_corners();
  if (corners_.size() > 2) build_polygon();
}

void SimplifiedCurve::place_stations(const Profile& profile, double mean_diameter) {
  // Inside a junction or a cap the centerline is a guess.
  const double trim = std::min(mean_diameter / 2, profile.length() / 8);
  const double span = profile.length() - 2 * trim;
  const std::vector<Vec3>& points = profile.branch().points;
  const double wanted = span / std::max(kTortuosity.station_voxels * resolution_.voxel, mean_diameter / 4);
  const int count = static_cast<int>(std::min(wanted + 0.5, 64.0 * static_cast<double>(points.size())));
  stations_.resize(count < 3 ? 0 : count);
  voxels_.resize(stations_.size());
  if (stations_.empty()) return;
  step_ = span / count;
  margin_ = trim + step_ / 2;

  const std::vector<double>& along = profile.along();
  const double scale = 0.5 / step_;
  int edge = 0;
  double place = trim;
  // Twice the integral of the position, up to the last point and up to the last edge between stretches.
  Vec3 passed;
  Vec3 before;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double gap = along[i] - along[i - 1];
    for (; edge <= count && (place < along[i] || i + 1 == points.size()); place = trim + step_ * ++edge) {
      const double rest = place - along[i - 1];
      const double share = gap > rest ? rest / gap : 1;
      const Vec3 integral = passed + (points[i - 1] * (2 - share) + points[i] * share) * rest;
      if (edge > 0) stations_[edge - 1] = (integral - before) * scale;
      before = integral;
    }
    passed += (points[i - 1] + points[i]) * gap;
  }
  std::ranges::transform(stations_, voxels_.begin(),
                         [&](const Vec3& at) { return resolution_.in_voxels(at); });
}

/// Douglas and Peucker's simplification, less the corners that later ones make needless.
void SimplifiedCurve::find_corners() {
  corners_.assign(1, 0);
  pending_.assign(1, static_cast<int>(stations_.size()) - 1);
  while (!pending_.empty()) {
    const int first = corners_.back();
    const int last = pending_.back();
    const Chord chord(voxels_[first], voxels_[last]);
    int farthest = -1;
    double greatest = squared_tolerance_;
    for (int i = first + 1; i < last; ++i) {
      const double offset = chord.squared_distance(voxels_[i]);
      farthest = offset > greatest ? i : farthest;
      greatest = std::max(offset, greatest);
    }
    if (farthest >= 0) {
      pending_.push_back(farthest);
      continue;
    }
    if (corners_.size() > 1 &&
        Chord(voxels_[corners_.end()[-2]], voxels_[last]).squared_distance(voxels_[first]) <=
            squared_tolerance_)
      corners_.pop_back();
    corners_.push_back(last);
    pending_.pop_back();
  }
}

Vec3 SimplifiedCurve::smoothed_station(int station, int reach) const {
  const int last = corners_.back();
  reach = std::min(std::clamp(reach, 2, kTortuosity.max_reach_stations), last / 2);
  const int centre = std::clamp(station, reach, last - reach);
  // Projections on 1, k and k^2 less its mean, which are orthogonal over the window.
  const double count = 2 * reach + 1;
  const double mean_square = reach * (reach + 1) * (1 / 3.0);
  const double place = station - centre;
  const double unit = 1 / (count * mean_square * (count * count - 4));
  const double bend = (place * place - mean_square) * 15 * unit;
  const double slope = place * (count * count - 4) * unit;
  const double level = mean_square * ((count * count - 4) * unit - bend);
  Vec3 sum;
  for (int k = -reach; k <= reach; ++k) sum += stations_[centre + k] * (level + (slope + bend * k) * k);
  return sum;
}

void SimplifiedCurve::build_polygon() {
  const int last = corners_.back();
  const int legs = static_cast<int>(corners_.size()) - 1;
  polygon_.push_back(smoothed_station(0, corners_[1]));
  for (int i = 1; i <= legs; ++i) {
    const int before = corners_[i - 1];
    const int corner = corners_[i];
    // Where a branch is known to bend, what is left under the tolerance is mostly more of the same.
    if (corner - before > 3)
      polygon_.push_back(smoothed_station((before + corner) / 2, (corner - before) / 2));
    if (i == legs) return polygon_.push_back(smoothed_station(last, last - before));
    const int after = corners_[i + 1];
    const Vec3 at = polygon_.emplace_back(smoothed_station(corner, (after - before) / 4));
    // Equal arms, since unequal ones would tilt the plane of a helix.
    // Two corners may fall close together by chance, and short arms are noisy.
    const int span = std::clamp(2 * last / legs, after - before, 2 * (after - before));
    const int arm = std::min((span + 1) * 7 / 16, last / 2);
    const int centre = std::clamp(corner, arm, last - arm);
    const Vec3 middle = centre == corner ? at : smoothed_station(centre, arm);
    const Vec3 wide = cross(at - stations_[before], stations_[after] - at);
    const Vec3 close =
        cross(middle - smoothed_station(centre - arm, arm), smoothed_station(centre + arm, arm) - middle);
    bends_.push_back({centre, normalized(dot(wide, close) > 0 ? close : wide)});
  }
}

Vec3 SimplifiedCurve::leg(int side, int steps) const {
  return side == 0 ? polygon_[steps + 1] - polygon_[steps]
                   : polygon_.end()[-2 - steps] - polygon_.end()[-1 - steps];
}

double SimplifiedCurve::overhang(int side) const {
  const double first = norm(leg(side, 0));
  return std::min((first + 2 * margin_) / (first + norm(leg(side, 1)) + 1e-12), 1.5);
}

Vec3 SimplifiedCurve::direction(int side) const {
  if (stations_.empty()) return normalized(side == 0 ? chord_ : -chord_);
  if (bends_.empty()) {
    Vec3 slope;
    const double middle = static_cast<double>(stations_.size() - 1) / 2;
    for (std::size_t i = 0; i < stations_.size(); ++i)
      slope += stations_[i] * (static_cast<double>(i) - middle);
    return normalized(side == 0 ? slope : -slope);
  }
  const Vec3 first = normalized(leg(side, 0));
  const Vec3 onward = (first - normalized(leg(side, 1))) * overhang(side);
  return normalized(first + onward * (kTortuosity.max_onward_turn_rad /
                                      std::max(norm(onward), kTortuosity.max_onward_turn_rad)));
}

/// How far the plane of the bends turns about the centerline, either way. A flip is no twist.
double SimplifiedCurve::twist() const {
  double turned = 0;
  double highest = 0;
  double lowest = 0;
  double finished = 0;
  bool rising = true;
  for (std::size_t i = 1; i < bends_.size(); ++i) {
    const Vec3& from = bends_[i - 1].binormal;
    const Vec3 to =
        dot(from, bends_[i].binormal) < kTortuosity.flip_cosine ? -bends_[i].binormal : bends_[i].binormal;
    const Vec3 axis = normalized(stations_[bends_[i].station] - stations_[bends_[i - 1].station]);
    turned += std::atan2(dot(cross(from, to), axis), dot(from, to));
    const bool is_run = highest - lowest > kTortuosity.twist_jitter_rad;
    if (is_run && (rising ? highest - turned : turned - lowest) > kTortuosity.twist_jitter_rad) {
      finished += highest - lowest;
      highest = lowest = rising ? highest : lowest;
    }
    if (turned > highest || turned < lowest) rising = turned > highest;
    highest = std::max(highest, turned);
    lowest = std::min(lowest, turned);
  }
  return finished + (highest - lowest > kTortuosity.twist_jitter_rad ? highest - lowest : std::abs(turned));
}

void SimplifiedCurve::measure_bends(int dimension, BranchMeasures& measures) const {
  if (stations_.empty()) return;
  measures.sum_of_angles = measures.curvature = 0;
  measures.inflections = 0;
  if (bends_.empty()) return;

  double turning = 0;
  const int turns = static_cast<int>(polygon_.size()) - 2;
  Vec3 before = normalized(leg(0, 0));
  for (int i = 1; i <= turns; ++i) {
    const Vec3 after = normalized(leg(0, i));
    turning +=
        angle_between(before, after) * (1 + (i == 1 ? overhang(0) : 0) + (i == turns ? overhang(1) : 0));
    before = after;
  }
  // Jitter lengthens the centerline itself.
  double span = 0;
  for (std::size_t i = 1; i < stations_.size(); ++i) span += distance(stations_[i - 1], stations_[i]);
  measures.sum_of_angles = turning * 180 / std::numbers::pi;
  measures.curvature = turning / (span + 2 * margin_);

  int flips = 0;
  for (std::size_t i = 1; i < bends_.size(); ++i)
    flips += static_cast<int>(dot(bends_[i - 1].binormal, bends_[i].binormal) < kTortuosity.flip_cosine);
  measures.inflections = flips;
  if (dimension == 2) return;
  const double share = static_cast<double>(bends_.back().station - bends_.front().station) / corners_.back();
  measures.torsion = share * span > 0 ? twist() / (share * span) : 0;
}

}  // namespace tubula
