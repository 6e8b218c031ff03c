#include "tubula/graph/measure/hierarchy.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/tortuosity.hpp"

namespace tubula {
namespace {

/// Beyond this, a daughter is within noise of its parent's width and the exponent is meaningless.
constexpr double kMostExponent = 20;

double degrees_between(const Vec3& a, const Vec3& b) {
  return angle_between(a, b) * 180 / std::numbers::pi;
}

JunctionMeasures with_angles(Index node, std::span<const int> here, const std::vector<Arm>& arms) {
  JunctionMeasures junction{.node = node};
  junction.branches.reserve(here.size());
  junction.angles.reserve(here.size() * here.size() / 2);
  for (std::size_t i = 0; i < here.size(); ++i) {
    junction.branches.push_back(arms[here[i]].branch);
    for (std::size_t j = i + 1; j < here.size(); ++j)
      junction.angles.push_back(degrees_between(arms[here[i]].direction, arms[here[j]].direction));
  }
  return junction;
}

/// The k for which the daughters' diameters to the power k add up to the parent's (Murray, PNAS 12(3), 1926).
std::optional<double> murray_exponent(std::span<const int> here, int inlet, const std::vector<Arm>& arms) {
  std::vector<double> logarithms;
  logarithms.reserve(here.size());
  for (const int arm : here) {
    if (arm == inlet) continue;
    if (!(arms[arm].diameter > 0 && arms[arm].diameter < arms[inlet].diameter)) return std::nullopt;
    logarithms.push_back(std::log(arms[arm].diameter / arms[inlet].diameter));
  }
  // The logarithm of the sum is convex and falls, so Newton's steps rise to the root without passing it.
  for (double exponent = 0; exponent <= kMostExponent;) {
    double sum = 0;
    double slope = 0;
    for (const double logarithm : logarithms) {
      const double power = std::exp(exponent * logarithm);
      sum += power;
      slope += power * logarithm;
    }
    const double step = -std::log(sum) * sum / slope;
    exponent += step;
    if (step < 1e-4) return exponent;
  }
  return std::nullopt;
}

}  // namespace

JunctionMeasures measure_branching(Index node, std::span<const int> here, int inlet,
                                   const std::vector<Arm>& arms) {
  JunctionMeasures junction = with_angles(node, here, arms);
  if (inlet < 0) return junction;
  junction.parent = arms[inlet].branch;
  const auto widest_but = [&](int excluded) {
    int widest = -1;
    for (const int arm : here) {
      if (arm != inlet && arm != excluded && (widest < 0 || arms[arm].diameter > arms[widest].diameter))
        widest = arm;
    }
    return widest;
  };
  const int major = widest_but(-1);
  const int minor = widest_but(major);
  if (minor < 0) return junction;
  junction.major = arms[major].branch;
  junction.minor = arms[minor].branch;
  junction.angle = degrees_between(arms[major].direction, arms[minor].direction);
  junction.major_angle = degrees_between(-arms[inlet].direction, arms[major].direction);
  junction.minor_angle = degrees_between(-arms[inlet].direction, arms[minor].direction);
  if (arms[major].diameter > 0) junction.symmetry_ratio = arms[minor].diameter / arms[major].diameter;
  junction.murray_exponent = murray_exponent(here, inlet, arms);
  return junction;
}

JunctionMeasures measure_crossing(Index node, std::span<const int> here, const Meetings& vessels,
                                  const std::vector<Arm>& arms) {
  JunctionMeasures junction = with_angles(node, here, arms);
  junction.is_crossing = true;
  if (here.size() != 4) return junction;
  const auto axis = [&](int place) {
    return normalized(arms[vessels.at(place)[0]].direction - arms[vessels.at(place)[1]].direction);
  };
  const double angle = degrees_between(axis(vessels.place_of(here[0])), axis(static_cast<int>(node)));
  junction.angle = std::min(angle, 180 - angle);
  return junction;
}

}  // namespace tubula
