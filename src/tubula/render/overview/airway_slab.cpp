#include <algorithm>
#include <cmath>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula {
namespace {

constexpr struct AirwaySlabParameters {
  double margin_mm = 30;  ///< Around the tree.
  double half_thickness_mm = 3;
  double reach_mm = 2;  ///< Within about this of an airway, the slab lies at its depth.
  std::array<float, 2> window{-1030, -450};
} kAirwaySlab;

/// The slab's place along `depth` at the corners of a lattice, by Shepard's interpolation between `points`.
class SlabDepths {
 public:
  SlabDepths(const Context& context, const std::vector<Vec3>& points, const Geometry& grid, int across,
             int vertical, int depth)
      : columns_(grid.size[across] / kCell + 2), depths_(columns_ * (grid.size[vertical] / kCell + 2)) {
    parallel_for(context, std::ssize(depths_), 256, [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) {
        const Index column = at % columns_ * kCell;
        const Index row = at / columns_ * kCell;
        double sum = 0;
        double weights = 0;
        for (const Vec3& point : points) {
          const double x = (point[across] - static_cast<double>(column)) * grid.spacing[across];
          const double y = (point[vertical] - static_cast<double>(row)) * grid.spacing[vertical];
          const double square = x * x + y * y + kAirwaySlab.reach_mm * kAirwaySlab.reach_mm;
          const double weight = 1 / (square * square * square);
          sum += weight * point[depth];
          weights += weight;
        }
        depths_[at] = sum / weights;
      }
    });
  }

  double at(Index column, Index row) const {
    const double* corner = &depths_[row / kCell * columns_ + column / kCell];
    const auto along = [&](const double* left) {
      return std::lerp(left[0], left[1], static_cast<double>(column % kCell) / kCell);
    };
    return std::lerp(along(corner), along(corner + columns_), static_cast<double>(row % kCell) / kCell);
  }

 private:
  static constexpr Index kCell = 4;

  Index columns_;
  std::vector<double> depths_;
};

}  // namespace

Projections darkest_around(const Context& context, const Image& hounsfield, const Graph& graph) {
  const Geometry& whole = hounsfield.geometry();
  VesselBounds bounds = VesselBounds::of(
      graph, [&](const Vec3& point) { return whole.world_to_index(point); }, 0);
  if (bounds.empty()) bounds.add(whole.size.as<double>() / 2.0, 0);
  VoxelBox box;
  for (int axis = 0; axis < 3; ++axis) {
    const double margin = kAirwaySlab.margin_mm / whole.spacing[axis] + 2;
    box.begin[axis] = std::clamp<Index>(std::lround(bounds.least[axis] - margin), 0, whole.size[axis] - 1);
    box.end[axis] =
        std::clamp<Index>(std::lround(bounds.most[axis] + margin), box.begin[axis] + 1, whole.size[axis]);
  }
  Projections projections{.geometry = geometry_of(box, whole), .window = kAirwaySlab.window};
  const Geometry& grid = projections.geometry;
  std::vector<Vec3> points;
  for (const Branch& branch : graph.branches) {
    for (std::size_t i = 0; i < branch.points.size(); i += 4)
      points.push_back(grid.world_to_index(branch.points[i]));
  }
  if (points.empty()) points.push_back(grid.size.as<double>() / 2.0);

  const Grid<const float> values = read_grid<float>(hounsfield);
  for (int depth = 0; depth < 3; ++depth) {
    const int across = depth == 0 ? 1 : 0;
    const int vertical = depth == 2 ? 1 : 2;
    const SlabDepths depths(context, points, grid, across, vertical, depth);
    const Index half = std::lround(kAirwaySlab.half_thickness_mm / grid.spacing[depth]);
    Projection& view = projections.along[depth];
    view = {grid.size[across], grid.size[vertical],
            std::vector<float>(grid.size[across] * grid.size[vertical], INFINITY)};
    parallel_for(context, view.height, 1, [&](Index row, Index) {
      for (Index column = 0; column < view.width; ++column) {
        Index3 voxel = box.begin;
        voxel[across] += column;
        voxel[vertical] += row;
        const Index middle = box.begin[depth] + std::lround(depths.at(column, row));
        float& darkest = view.values[row * view.width + column];
        for (Index step = -half; step <= half; ++step) {
          voxel[depth] = std::clamp<Index>(middle + step, 0, whole.size[depth] - 1);
          darkest = std::min(darkest, values(voxel.x, voxel.y, voxel.z));
        }
      }
    });
  }
  return projections;
}

}  // namespace tubula
