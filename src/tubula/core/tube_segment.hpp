#pragma once

#include <algorithm>
#include <vector>

#include "tubula/core/graph.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {

/// A straight piece of a centerline, whose radius changes linearly. With both ends equal it is a ball.
struct TubeSegment {
  Vec3 start;
  Vec3 end;
  double start_radius = 0;
  double end_radius = 0;

  /// Where the axis comes nearest to `point`: 0 at the start and 1 at the end.
  double nearest_fraction(const Vec3& point) const {
    const Vec3 along = end - start;
    const double square = dot(along, along);
    return square > 0 ? std::clamp(dot(point - start, along) / square, 0.0, 1.0) : 0.0;
  }
  Vec3 position_at(double fraction) const { return start + (end - start) * fraction; }
  double radius_at(double fraction) const { return start_radius + (end_radius - start_radius) * fraction; }
};

inline void append_segments(const Branch& branch, std::vector<TubeSegment>& segments) {
  for (std::size_t i = 1; i < branch.points.size(); ++i)
    segments.push_back({branch.points[i - 1], branch.points[i], branch.radii.at(i - 1), branch.radii.at(i)});
}

inline std::vector<TubeSegment> segments_of(const Graph& graph) {
  std::vector<TubeSegment> segments;
  for (const Branch& branch : graph.branches) append_segments(branch, segments);
  return segments;
}

}  // namespace tubula
