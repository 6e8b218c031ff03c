#include "support/tubes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "support/images.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test {
namespace {

double distance_to_axis(const Vec3& point, const Tube& tube) {
  const Vec3 run = tube.to - tube.from;
  const double share = std::clamp(dot(point - tube.from, run) / (dot(run, run) + 1e-30), 0.0, 1.0);
  return distance(point, tube.from + run * share);
}

double distance_to_wall(const Geometry& geometry, const Index3& voxel, const Tubes& tubes) {
  const Vec3 point = geometry.index_to_world(voxel.as<double>());
  double nearest = HUGE_VAL;
  for (const Tube& tube : tubes) nearest = std::min(nearest, distance_to_axis(point, tube) - tube.radius);
  return nearest;
}

double farthest_from(const Graph& graph, const Graph& other) {
  Tubes axes;
  for (const Branch& branch : other.branches) {
    for (std::size_t i = 1; i < branch.points.size(); ++i)
      axes.push_back({branch.points[i - 1], branch.points[i], 0});
  }
  double farthest = 0;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points) farthest = std::max(farthest, distance_to_axes(point, axes));
  }
  return farthest;
}

}  // namespace

Tubes ring(const Vec3& centre, double ring_radius, double tube_radius, double tilt) {
  constexpr int kPieces = 48;
  const auto at = [&](int piece) {
    const double angle = 2 * std::numbers::pi * piece / kPieces;
    return centre +
           Vec3{std::cos(angle), std::sin(angle) * std::cos(tilt), std::sin(angle) * std::sin(tilt)} *
               ring_radius;
  };
  Tubes tubes;
  for (int piece = 0; piece < kPieces; ++piece) tubes.push_back({at(piece), at(piece + 1), tube_radius});
  return tubes;
}

Image tube_mask(const Geometry& geometry, const Tubes& tubes) {
  return make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
    return distance_to_wall(geometry, {x, y, z}, tubes) <= 0;
  });
}

Image tube_scan(const Geometry& geometry, const Tubes& tubes, double noise, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  return make_image<float>(geometry, [&](Index x, Index y, Index z) {
    const double inside =
        std::clamp(0.5 - distance_to_wall(geometry, {x, y, z}, tubes) / geometry.finest_spacing(), 0.0, 1.0);
    return 100 + 300 * inside + noise * normal(random);
  });
}

int loop_count(const Graph& graph) {
  DisjointSets pieces(graph.nodes.size());
  int loops = 0;
  for (const Branch& branch : graph.branches) {
    const auto a = static_cast<int>(branch.nodes[0]);
    const auto b = static_cast<int>(branch.nodes[1]);
    loops += static_cast<int>(pieces.find(a) == pieces.find(b));
    pieces.join(a, b);
  }
  return loops;
}

double distance_to_axes(const Vec3& point, const Tubes& tubes) {
  double nearest = HUGE_VAL;
  for (const Tube& tube : tubes) nearest = std::min(nearest, distance_to_axis(point, tube));
  return nearest;
}

double largest_gap(const Graph& a, const Graph& b) {
  return std::max(farthest_from(a, b), farthest_from(b, a));
}

}  // namespace tubula::test
