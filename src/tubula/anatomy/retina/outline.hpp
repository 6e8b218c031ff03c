#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "tubula/core/graph.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::retina {

/// A convex polygon around a 2D graph. Vessels reach the edge of a photograph's field all round, so it stands
/// for the field also where there is only a mask.
class Outline {
 public:
  explicit Outline(const Graph& graph) {
    for (int side = 0; side < kSides; ++side) {
      normals_[side] = {std::cos(side * 360 * kDegree / kSides), std::sin(side * 360 * kDegree / kSides), 0};
      reaches_[side] = -HUGE_VAL;
    }
    for (const Branch& branch : graph.branches) {
      for (const Vec3& point : branch.points) {
        for (int side = 0; side < kSides; ++side)
          reaches_[side] = std::max(reaches_[side], dot(point, normals_[side]));
      }
    }
  }

  /// Negative outside.
  double depth(const Vec3& point) const {
    double least = HUGE_VAL;
    for (int side = 0; side < kSides; ++side)
      least = std::min(least, reaches_[side] - dot(point, normals_[side]));
    return least;
  }

  double area() const {
    const double step = 360 * kDegree / kSides;
    double sum = 0;
    for (int side = 0; side < kSides; ++side) {
      const double neighbours = reaches_[(side + 1) % kSides] + reaches_[(side + kSides - 1) % kSides];
      const double length = (neighbours - 2 * std::cos(step) * reaches_[side]) / std::sin(step);
      sum += length * reaches_[side] / 2;
    }
    return sum;
  }

  /// The greatest.
  double width() const {
    double most = 0;
    for (int side = 0; side < kSides / 2; ++side)
      most = std::max(most, reaches_[side] + reaches_[side + kSides / 2]);
    return most;
  }

 private:
  static constexpr int kSides = 24;

  std::array<Vec3, kSides> normals_;
  std::array<double, kSides> reaches_{};
};

}  // namespace tubula::retina
