#include "tubula/pipeline/prepare/region.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {

Region::Region(const Context& context, const Image& within, const Geometry& stored, const Geometry& placed)
    : host_(host_context(context)) {
  if (within.empty()) return;
  const Image binary = to_mask(host_, to_host(computing_context(context), within));
  mask_ = to_canonical(host_, stored_like(host_, binary, stored).with_geometry(placed));
  size_ = static_cast<double>(count_set(host_, mask_));
  if (size_ == 0) throw input_error("the <within> mask is zero everywhere; give one that marks an organ");
  for (int axis = 0; axis < placed.dimension(); ++axis) size_ *= placed.spacing[axis];
}

VoxelBox Region::box() const {
  constexpr Index kMargin = 4;
  return box_of_set_voxels(project(host_, mask_), kMargin);
}

VoxelBox box_of_set_voxels(const Projections& projections, Index margin) {
  const Index3& size = projections.geometry.size;
  VoxelBox box{size, {}};
  const auto take = [&](int axis, Index i) {
    box.begin[axis] = std::min(box.begin[axis], std::max<Index>(i - margin, 0));
    box.end[axis] = std::max(box.end[axis], std::min(i + 1 + margin, size[axis]));
  };
  for (const int across : {0, 1}) {
    const Projection& view = projections.along[1 - across];
    for (Index z = 0; z < view.height; ++z) {
      for (Index i = 0; i < view.width; ++i) {
        if (view.at(i, z) == 0) continue;
        take(across, i);
        take(2, z);
      }
    }
  }
  return box;
}

bool Region::contains(const Geometry& grid, const Vec3f& place) const {
  if (is_whole()) return true;
  const Geometry& geometry = mask_.geometry();
  const Vec3 index = geometry.world_to_index(grid.index_to_world(place.as<double>() / grid.spacing));
  return mask_.data<std::uint8_t>()[nearest_voxel(geometry, (index * geometry.spacing).as<float>())] != 0;
}

Image Region::on(const Geometry& grid) const {
  if (is_whole()) return {};
  if (grid.voxel_count() == mask_.geometry().voxel_count()) return stored_like(host_, mask_, grid);
  const VoxelBox box = box_of(grid, mask_.geometry());
  return crop(mask_, box.begin, box.end);
}

void Region::keep_inside(Network& network) const {
  if (mask_.empty()) return;
  const auto is_inside = [&](const Sample& sample) { return contains(network.geometry, sample.position); };
  std::vector<char> stays_whole(network.paths.size());
  for_each_path(host_, network, [&](Index id) {
    stays_whole[id] = std::ranges::all_of(network.paths[id].samples, is_inside) ? 1 : 0;
  });
  std::vector<Path> parts;
  for (Path& path : network.paths) {
    if (stays_whole[&path - network.paths.data()] != 0) {
      parts.push_back(std::move(path));
      continue;
    }
    const auto first = path.samples.begin();
    const auto last = path.samples.end();
    for (auto begin = std::find_if(first, last, is_inside); begin != last;) {
      const auto end = std::find_if_not(begin, last, is_inside);
      if (end - begin >= 2) {
        parts.push_back({{begin == first ? path.nodes[0] : network.node_count++,
                          end == last ? path.nodes[1] : network.node_count++},
                         {begin, end}});
      }
      begin = std::find_if(end, last, is_inside);
    }
  }
  network.paths = std::move(parts);
  network.rebuild(host_);
}

}  // namespace tubula
