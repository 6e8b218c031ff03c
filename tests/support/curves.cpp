#include "support/curves.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula::test {
namespace {

Index node_at(Graph& graph, const Vec3& position) {
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    if (distance(graph.nodes[id].position, position) < 1e-6) return static_cast<Index>(id);
  }
  graph.nodes.push_back({NodeKind::end, position});
  return std::ssize(graph.nodes) - 1;
}

/// Each voxel within `reach` of a point.
void for_voxels_near(const Geometry& grid, const Vec3& point, double reach,
                     const std::function<void(Index, const Vec3&)>& visit) {
  const Vec3 centre = grid.world_to_index(point);
  Index3 low;
  Index3 high;
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max<Index>(std::llround(centre[axis] - reach / grid.spacing[axis]), 0);
    high[axis] =
        std::min<Index>(std::llround(centre[axis] + reach / grid.spacing[axis]), grid.size[axis] - 1);
  }
  for (Index z = low.z; z <= high.z; ++z) {
    for (Index y = low.y; y <= high.y; ++y) {
      for (Index x = low.x; x <= high.x; ++x)
        visit((z * grid.size.y + y) * grid.size.x + x, grid.index_to_world(Index3{x, y, z}.as<double>()));
    }
  }
}

}  // namespace

Curve line(const Vec3& from, const Vec3& to) {
  return [=](double t) { return from + (to - from) * t; };
}

Curve helix(double radius, double rise, double turn) {
  return [=](double t) {
    return Vec3{radius * std::cos(turn * t), radius * std::sin(turn * t), rise * turn * t};
  };
}

Radius even(double radius) {
  return [=](double) { return radius; };
}

Radius narrowed(double radius, double place, double width) {
  return [=](double t) {
    return radius * (3 - std::cos(std::numbers::pi * std::clamp(2 * (t - place) / width, -1.0, 1.0))) / 4;
  };
}

Vec3 heading(double degrees) {
  return {std::cos(degrees * std::numbers::pi / 180), std::sin(degrees * std::numbers::pi / 180), 0};
}

void add_branch(Graph& graph, const Curve& curve, const Radius& radius) {
  double length = 0;
  for (int i = 0; i < 1000; ++i) length += distance(curve(i / 1000.0), curve((i + 1) / 1000.0));
  const int steps = std::max(1, static_cast<int>(std::lround(length)));
  Branch branch{.nodes = {node_at(graph, curve(0)), node_at(graph, curve(1))}};
  for (int i = 0; i <= steps; ++i) {
    branch.points.push_back(curve(static_cast<double>(i) / steps));
    branch.radii.push_back(radius(static_cast<double>(i) / steps));
  }
  graph.branches.push_back(branch);
  const std::vector<int> degrees = graph.degrees();
  for (const Index node : branch.nodes)
    graph.nodes[node].kind = degrees[node] == 1   ? NodeKind::end
                             : degrees[node] == 2 ? NodeKind::loop
                                                  : NodeKind::junction;
}

Graph one_branch(int dimension, const Curve& curve, const Radius& radius) {
  Graph graph{.dimension = dimension};
  add_branch(graph, curve, radius);
  return graph;
}

Geometry grid_around(const Graph& graph, double side) {
  const bool solid = graph.dimension == 3;
  const Vec3 x = normalized(Vec3{0.9, 0.37, solid ? 0.27 : 0});
  const Vec3 y = normalized(cross(solid ? Vec3{-0.2, 0.3, 1} : Vec3{0, 0, 1}, x));
  Geometry grid{.size = {1, 1, 1}, .spacing = {side, solid ? side : 1, 1}, .direction = {x, y, cross(x, y)}};
  for (int axis = 0; axis < graph.dimension; ++axis) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Branch& branch : graph.branches) {
      for (std::size_t i = 0; i < branch.points.size(); ++i) {
        low = std::min(low, dot(branch.points[i], grid.direction[axis]) - branch.radii[i] - 6.3);
        high = std::max(high, dot(branch.points[i], grid.direction[axis]) + branch.radii[i] + 6.3);
      }
    }
    grid.origin += grid.direction[axis] * low;
    grid.size[axis] = std::llround((high - low) / grid.spacing[axis]);
  }
  return grid;
}

Image wall_distances(const Graph& graph, const Geometry& grid) {
  constexpr float kFar = 2;
  Image image(grid, PixelType::float32);
  float* walls = image.data<float>();
  std::fill_n(walls, grid.voxel_count(), kFar);
  for (const Branch& branch : graph.branches) {
    // The radius is that at the nearest point of the axis, so that a narrowing is not filled from its sides.
    std::vector<double> gaps(grid.voxel_count(), HUGE_VAL);
    std::vector<double> radii(grid.voxel_count());
    const double reach = std::ranges::max(branch.radii) + kFar + 1;
    for (std::size_t i = 1; i < branch.points.size(); ++i) {
      const Vec3& from = branch.points[i - 1];
      const Vec3 run = branch.points[i] - from;
      for_voxels_near(grid, from, reach, [&](Index voxel, const Vec3& place) {
        const double share = std::clamp(dot(place - from, run) / dot(run, run), 0.0, 1.0);
        const double gap = distance(place, from + run * share);
        if (gap >= gaps[voxel]) return;
        gaps[voxel] = gap;
        radii[voxel] = std::lerp(branch.radii[i - 1], branch.radii[i], share);
      });
    }
    for (Index i = 0; i < grid.voxel_count(); ++i)
      walls[i] = std::min(walls[i], static_cast<float>(gaps[i] - radii[i]));
  }
  return image;
}

}  // namespace tubula::test
