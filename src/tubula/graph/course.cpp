#include "tubula/graph/course.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr double kJitterInVoxels = 0.9;
constexpr double kJitterInDiameters = 0.1;
constexpr double kStationInVoxels = 2;
/// Between two bends, a plane that has turned by more than 120 degrees has flipped.
constexpr double kFlipCosine = -0.5;
/// In radians. A twist that turns back by less is noise.
constexpr double kTwistJitter = 0.5;

}  // namespace

double angle_between(const Vec3& a, const Vec3& b) {
  return std::acos(std::clamp(dot(a, b), -1.0, 1.0));
}

void Course::assign(const Profile& profile, double mean_diameter) {
  chord_ = profile.branch().points.back() - profile.branch().points.front();
  const double tolerance = std::max(kJitterInVoxels, kJitterInDiameters * mean_diameter / resolution_.voxel);
  squared_tolerance_ = tolerance * tolerance;
  place_stations(profile, mean_diameter);
  polygon_.clear();
  bends_.clear();
  if (stations_.empty()) return;
  find_corners();
  build_polygon();
}

void Course::place_stations(const Profile& profile, double mean_diameter) {
  // Inside a junction or a cap the centerline is a guess.
  const double trim = std::min(mean_diameter / 2, profile.length() / 8);
  const double span = profile.length() - 2 * trim;
  const std::vector<Vec3>& points = profile.branch().points;
  const double wanted = span / std::max(kStationInVoxels * resolution_.voxel, mean_diameter / 4);
  const int count = static_cast<int>(std::min(wanted + 0.5, 64.0 * static_cast<double>(points.size())));
  stations_.clear();
  voxels_.clear();
  if (count < 3) return;
  step_ = span / count;
  margin_ = trim + step_ / 2;

  const std::vector<double>& along = profile.along();
  std::size_t next = 1;
  Vec3 passed;
  // Twice the integral of the position, for places that ascend.
  const auto integral = [&](double place) {
    for (; next + 1 < points.size() && along[next] <= place; ++next)
      passed += (points[next - 1] + points[next]) * (along[next] - along[next - 1]);
    const double rest = place - along[next - 1];
    const double share = rest > 0 ? rest / std::max(along[next] - along[next - 1], rest) : 0;
    return passed + (points[next - 1] * (2 - share) + points[next] * share) * rest;
  };
  const double scale = 0.5 / step_;
  Vec3 before = integral(trim);
  for (int i = 1; i <= count; ++i) {
    const Vec3 after = integral(trim + step_ * i);
    const Vec3 station = (after - before) * scale;
    stations_.push_back(station);
    voxels_.push_back(resolution_.in_voxels(station));
    before = after;
  }
}

/// From the straight line between two other stations, in voxels.
double Course::squared_offset(int station, int first, int last) const {
  const Vec3 run = voxels_[last] - voxels_[first];
  const Vec3 offset = voxels_[station] - voxels_[first];
  const Vec3 across = offset - run * std::clamp(dot(offset, run) / (dot(run, run) + 1e-12), 0.0, 1.0);
  return dot(across, across);
}

/// Douglas and Peucker's simplification, less the corners that later ones make needless.
void Course::find_corners() {
  corners_.assign(1, 0);
  pending_.assign(1, static_cast<int>(stations_.size()) - 1);
  while (!pending_.empty()) {
    const int first = corners_.back();
    const int last = pending_.back();
    int farthest = -1;
    double greatest = squared_tolerance_;
    for (int i = first + 1; i < last; ++i) {
      const double offset = squared_offset(i, first, last);
      farthest = offset > greatest ? i : farthest;
      greatest = std::max(offset, greatest);
    }
    if (farthest >= 0) {
      pending_.push_back(farthest);
      continue;
    }
    if (corners_.size() > 1 && squared_offset(first, corners_.end()[-2], last) <= squared_tolerance_)
      corners_.pop_back();
    corners_.push_back(last);
    pending_.pop_back();
  }
}

void Course::build_polygon() {
  polygon_.push_back(0);
  for (std::size_t i = 1; i < corners_.size(); ++i) {
    const int before = corners_[i - 1];
    const int corner = corners_[i];
    // Where a branch is known to bend, what is left under the tolerance is mostly more of the same.
    if (corners_.size() > 2 && corner - before > 1) polygon_.push_back((before + corner) / 2);
    polygon_.push_back(corner);
    if (i + 1 == corners_.size()) break;
    const int after = corners_[i + 1];
    // Equal arms, since unequal ones would tilt the plane of a helix.
    const int arm =
        std::min({static_cast<int>(0.7 * std::sqrt(1.0 * (corner - before) * (after - corner)) + 0.5), corner,
                  corners_.back() - corner});
    const Vec3& at = stations_[corner];
    const Vec3 wide = cross(at - stations_[before], stations_[after] - at);
    const Vec3 close = cross(at - stations_[corner - arm], stations_[corner + arm] - at);
    bends_.push_back({corner, normalized(dot(wide, close) > 0 ? close : wide)});
  }
}

Vec3 Course::leg(int side, int steps) const {
  const auto vertex = [&](int i) { return stations_[side == 0 ? polygon_[i] : polygon_.end()[-1 - i]]; };
  return vertex(steps + 1) - vertex(steps);
}

double Course::overhang(int side) const {
  const double first = norm(leg(side, 0));
  return std::min((first + 2 * margin_) / (first + norm(leg(side, 1)) + 1e-12), 1.5);
}

Vec3 Course::direction(int side) const {
  if (stations_.empty()) return normalized(side == 0 ? chord_ : -chord_);
  if (bends_.empty()) {
    Vec3 slope;
    const double middle = static_cast<double>(stations_.size() - 1) / 2;
    for (std::size_t i = 0; i < stations_.size(); ++i)
      slope += stations_[i] * (static_cast<double>(i) - middle);
    return normalized(side == 0 ? slope : -slope);
  }
  const Vec3 first = normalized(leg(side, 0));
  return normalized(first + (first - normalized(leg(side, 1))) * overhang(side));
}

/// How far the plane of the bends turns about the centerline, either way. A flip is no twist.
double Course::twist() const {
  double turned = 0;
  double highest = 0;
  double lowest = 0;
  double finished = 0;
  bool rising = true;
  for (std::size_t i = 1; i < bends_.size(); ++i) {
    const Vec3& from = bends_[i - 1].binormal;
    const Vec3 to = dot(from, bends_[i].binormal) < kFlipCosine ? -bends_[i].binormal : bends_[i].binormal;
    const Vec3 axis = normalized(stations_[bends_[i].station] - stations_[bends_[i - 1].station]);
    turned += std::atan2(dot(cross(from, to), axis), dot(from, to));
    const bool is_run = highest - lowest > kTwistJitter;
    if (is_run && (rising ? highest - turned : turned - lowest) > kTwistJitter) {
      finished += highest - lowest;
      highest = lowest = rising ? highest : lowest;
    }
    if (turned > highest || turned < lowest) rising = turned > highest;
    highest = std::max(highest, turned);
    lowest = std::min(lowest, turned);
  }
  return finished + (highest - lowest > kTwistJitter ? highest - lowest : std::abs(turned));
}

void Course::measure_bends(int dimension, BranchMeasures& measures) const {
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
    flips += static_cast<int>(dot(bends_[i - 1].binormal, bends_[i].binormal) < kFlipCosine);
  measures.inflections = flips;
  if (dimension == 2) return;
  const double share = static_cast<double>(bends_.back().station - bends_.front().station) / corners_.back();
  measures.torsion = share * span > 0 ? twist() / (share * span) : 0;
}

}  // namespace tubula
