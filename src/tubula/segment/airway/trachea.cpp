#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <map>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/segment/airway/trachea_backend.hpp"

namespace tubula::airway {
namespace {

constexpr struct AirColumnParameters {
  float min_length_mm = 12;        ///< Shorter ones are sinuses and bubbles.
  float min_link_mm = 4.5F;        ///< Holes are linked within their radius, from this
  float max_link_mm = 7.0F;        ///< to this, which keeps the oesophagus apart.
  float trachea_radius_mm = 6.0F;  ///< Greater width does not raise a column's rank.
} kColumn;

struct Hole {
  Index3 point;
  float radius;
};

/// Holes belong together if they lie within two steps, and within each other's air. They come by ascending z.
std::map<int, std::vector<Hole>> group(const std::vector<Hole>& holes) {
  DisjointSets sets(holes.size());
  for (int a = 0; a < std::ssize(holes); ++a) {
    for (int b = a + 1; b < std::ssize(holes) && holes[b].point.z <= holes[a].point.z + 2; ++b) {
      const float apart = norm((holes[a].point - holes[b].point).as<float>()) * kLatticeStep;
      if (apart <=
          std::clamp(std::min(holes[a].radius, holes[b].radius), kColumn.min_link_mm, kColumn.max_link_mm))
        sets.join(a, b);
    }
  }
  std::map<int, std::vector<Hole>> groups;
  for (int a = 0; a < std::ssize(holes); ++a) groups[sets.find(a)].push_back(holes[a]);
  return groups;
}

AirColumn describe(std::vector<Hole> holes, int axis) {
  std::ranges::stable_sort(holes, {}, [&](const Hole& hole) { return hole.point[axis]; });
  std::vector<float> radii(holes.size());
  std::ranges::transform(holes, radii.begin(), &Hole::radius);
  return {holes[holes.size() / 2].point.as<float>() * kLatticeStep,
          static_cast<float>(holes.back().point[axis] - holes.front().point[axis] + 1) * kLatticeStep,
          quantile(radii, 0.5)};
}

}  // namespace

std::vector<AirColumn> find_air_columns(const Context& context, const Image& floats, int axis) {
  const Geometry& geometry = floats.geometry();
  const Index3 one{1, 1, 1};
  const Vec3 extent = (geometry.size - one).as<double>() * geometry.spacing;
  Image radii =
      allocate_image(context, {.size = (extent / kLatticeStep).as<Index>() + one}, PixelType::float32);
  const Grid<float> lattice = write_grid<float>(radii);
  TUBULA_RUN_LOOPS(measure_holes, CpuLoops{context}, Sampler(floats), axis, lattice);

  const Buffer<Index> found = list_set_voxels(context, radii);
  const std::vector<float> found_radii = gather(context, radii, found);
  std::vector<Hole> holes;
  for (const Index offset : found.to_vector(context))
    holes.push_back({lattice.voxel(offset), found_radii[holes.size()]});

  std::vector<AirColumn> columns;
  for (const auto& [first, members] : group(holes)) {
    if (const AirColumn column = describe(members, axis); column.length >= kColumn.min_length_mm)
      columns.push_back(column);
  }
  // The pharynx and the bowel can be wider than the trachea, so width counts only up to a point.
  std::ranges::stable_sort(columns, std::greater<>(), [](const AirColumn& column) {
    return column.length * std::min(column.radius, kColumn.trachea_radius_mm);
  });
  return columns;
}

}  // namespace tubula::airway
