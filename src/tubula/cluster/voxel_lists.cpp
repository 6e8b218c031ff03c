#include "tubula/cluster/masks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/regions/listed_distances.hpp"

namespace tubula::cluster {
namespace {

std::string key_of(const ListName& name) {
  return fmt::format("voxels-{}/{}", name.sweep, name.block);
}

/// The halo that holds all that lies within `reach` voxels of the finest spacing, also as thinning's whole
/// ticks measure it.
Index3 halo_for(const Geometry& geometry, double reach) {
  constexpr double kRounding = 1.02;
  const Vec3 voxels =
      Vec3{1, 1, 1} * (kRounding * reach * kTicksPerVoxel) / plan_schedule(geometry).spacing.as<double>();
  Index3 halo;
  for (int axis = 0; axis < 3; ++axis)
    halo[axis] =
        static_cast<Index>(std::ceil(std::min(voxels[axis], static_cast<double>(geometry.size[axis]))));
  return halo;
}

void require_room(const Task& task, const VoxelBox& window, Index set, double thickness) {
  constexpr std::size_t kBytesPerVoxel = sizeof(std::uint8_t) + sizeof(float);
  constexpr std::size_t kBytesPerSetVoxel = sizeof(Index) + sizeof(ThinVoxel) + sizeof(ListedVoxel);
  const std::size_t bytes = Geometry{window.size()}.voxel_count() * kBytesPerVoxel + set * kBytesPerSetVoxel;
  if (bytes <= task.memory) return;
  const auto [x, y, z] = task.core().begin;
  const std::string thick = thickness > 0 ? fmt::format(", which is over {:g} voxels thick,", thickness) : "";
  throw lack_of_memory(fmt::format("the mask near x {}, y {}, z {}{}", x, y, z, thick), bytes, task.memory,
                       "give a smaller block, or check that the mask is not inverted");
}

/// The set voxels of a core, with their distances as a window shows them.
struct Measured {
  std::vector<ListedVoxel> voxels;
  std::vector<bool> in_core;  ///< For each set voxel of the window.
  float deepest = 0;
};

Measured measure_radii(const Task& task, const Image& mask, const VoxelBox& window) {
  const Buffer<Index> set = list_set_voxels(task.context, mask);
  const std::vector<float> radii = distances_at(task.context, mask, set);
  const Grid<void*> grid{nullptr, window.size()};
  const VoxelBox core = task.core();
  Measured measured;
  for (const Index offset : set.to_vector(task.context)) {
    const Index3 voxel = window.begin + grid.voxel(offset);
    const float radius = radii[measured.in_core.size()];
    measured.in_core.push_back(core.contains(voxel));
    if (!measured.in_core.back()) continue;
    measured.voxels.push_back({(voxel - core.begin).as<std::uint16_t>(), 0, radius});
    measured.deepest = std::max(measured.deepest, radius);
  }
  return measured;
}

/// Thinning takes a window's sides for the volume's, but only the true ones are nearer than the background.
void add_depths(const Task& task, const Image& mask, Measured& measured) {
  const std::vector<ThinVoxel> described =
      measure_depths(task.context, pack_bits(task.context, mask), plan_schedule(task.geometry))
          .to_vector(task.context);
  auto voxel = measured.voxels.begin();
  for (std::size_t i = 0; i < described.size(); ++i) {
    if (measured.in_core[i]) voxel++->depth = static_cast<std::uint16_t>(described[i].depth);
  }
}

}  // namespace

std::vector<ListedVoxel> read_list(const Task& task, const ListName& name) {
  return Packet(task.storage.get(key_of(name))).take<std::vector<ListedVoxel>>();
}

void write_list(const Task& task, Index sweep, const std::vector<ListedVoxel>& voxels) {
  task.storage.put(key_of({task.block, sweep}), Packet().put(voxels).bytes());
}

// A window can only overstate a distance, and does not if it reaches as far. So it grows until it does.
void list_voxels(Task& task) {
  constexpr double kFirstReach = 12;
  const Geometry& geometry = task.geometry;
  MaskReader reader(task, task.arguments.take<Mask>());
  double thickness = 0;
  for (double reach = kFirstReach;;) {
    const VoxelBox window = task.window(halo_for(geometry, reach));
    require_room(task, window, 0, thickness);
    const Image on_host = reader.read(window);
    require_room(task, window, count_set(task.host, on_host), thickness);
    const Image mask = to_device(task.context, on_host);
    Measured measured = measure_radii(task, mask, window);
    const double deepest = measured.deepest / geometry.finest_spacing();
    if (deepest <= reach || window.size() == geometry.size) {
      add_depths(task, mask, measured);
      return write_list(task, 0, measured.voxels);
    }
    thickness = std::floor(2 * reach);
    reach = std::min(std::ceil(deepest), 1.7 * reach);
  }
}

}  // namespace tubula::cluster
