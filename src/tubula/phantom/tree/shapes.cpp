#include "tubula/phantom/tree/shapes.hpp"

#include <algorithm>
#include <cmath>

namespace tubula {
namespace {

/// How far the plane of the rim is from the sphere's centre.
double rim_height(const Plate& plate) {
  return std::sqrt(plate.sphere_radius * plate.sphere_radius - plate.rim_radius * plate.rim_radius);
}

/// How far the middle surface of the plate reaches from the sphere's centre, along a direction that makes
/// this cosine with the axis.
double reach(const Plate& plate, double cosine) {
  const double height = rim_height(plate);
  if (cosine * plate.sphere_radius >= height) return plate.sphere_radius;
  return cosine * height + std::sqrt(std::max(0.0, 1 - cosine * cosine)) * plate.rim_radius;
}

}  // namespace

bool Box::contains(const Box& other) const {
  const Box both = joined(other);
  return both.low == low && both.high == high;
}

Box Box::grown(double margin) const {
  const Vec3 step{margin, margin, margin};
  return {low - step, high + step};
}

Box Box::joined(const Box& other) const {
  Box both;
  for (int axis = 0; axis < 3; ++axis) {
    both.low[axis] = std::min(low[axis], other.low[axis]);
    both.high[axis] = std::max(high[axis], other.high[axis]);
  }
  return both;
}

double signed_distance(const Plate& plate, const Vec3& point) {
  const Vec3 offset = point - plate.sphere_centre;
  const double along = dot(offset, plate.axis);
  const double across = norm(offset - plate.axis * along);
  const double height = rim_height(plate);
  const bool beyond_rim = across * height > along * plate.rim_radius;
  const double to_middle = beyond_rim ? norm(Vec3{along - height, across - plate.rim_radius, 0})
                                      : std::abs(norm(offset) - plate.sphere_radius);
  return to_middle - plate.thickness / 2;
}

Box bounds(const Plate& plate) {
  Box box{plate.sphere_centre, plate.sphere_centre};
  for (int axis = 0; axis < 3; ++axis) {
    box.low[axis] -= reach(plate, -plate.axis[axis]);
    box.high[axis] += reach(plate, plate.axis[axis]);
  }
  return box.grown(plate.thickness / 2);
}

Box bounds(const TubeSegment& tube) {
  return Box{tube.start, tube.start}
      .joined({tube.end, tube.end})
      .grown(std::max(tube.start_radius, tube.end_radius));
}

}  // namespace tubula
