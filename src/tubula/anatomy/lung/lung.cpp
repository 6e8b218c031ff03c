#include "tubula/anatomy/lung/lung.hpp"

#include <algorithm>
#include <numbers>

#include <atomic>
#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/graph/measure/image_record.hpp"

namespace tubula {

LungMeasures measure_lungs(const Context& context, const Graph& graph, const Image& lungs) {
  constexpr double kSmallArea = 5;
  constexpr double kMediumArea = 10;
  const Geometry& grid = lungs.geometry();
  const auto* sides = lungs.data<std::uint8_t>();
  LungMeasures measures;
  std::atomic<Index> right = 0;
  std::atomic<Index> left = 0;
  parallel_for(context, grid.voxel_count(), Index{1} << 19, [&](Index begin, Index end) {
    right += std::count(sides + begin, sides + end, kRightLung);
    left += std::count(sides + begin, sides + end, kLeftLung);
  });
  measures.right.volume = voxel_size(grid) * static_cast<double>(right);
  measures.left.volume = voxel_size(grid) * static_cast<double>(left);
  measures.both.volume = measures.right.volume + measures.left.volume;
  for (const Branch& branch : graph.branches) {
    int leftward = 0;
    for (const Vec3& point : branch.points) {
      const std::uint8_t side = sides[nearest_voxel(grid, sampler_position(grid, point))];
      leftward += side == kLeftLung ? 1 : side == kRightLung ? -1 : 0;
    }
    for (std::size_t i = 1; i < branch.points.size(); ++i) {
      const double radius = (branch.radii[i - 1] + branch.radii[i]) / 2;
      const double area = std::numbers::pi * radius * radius;
      const double volume = area * distance(branch.points[i - 1], branch.points[i]);
      for (LungVolumes* volumes : {&measures.both, leftward > 0 ? &measures.left : &measures.right}) {
        volumes->tbv += volume;
        if (area < kSmallArea) volumes->bv5 += volume;
        if (area < kMediumArea) volumes->bv10 += volume;
      }
    }
  }
  return measures;
}

}  // namespace tubula
