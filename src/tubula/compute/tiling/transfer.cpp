#include "tubula/compute/tiling/layout.hpp"

#include <algorithm>
#include <cstring>

#include "tubula/compute/context_state.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {
namespace {

/// The voxels of `extent` lie packed, and a block holds `count` of their bytes from `offset` on. This calls
/// `copy(place in the block, place in the whole image, bytes)` for the rows of `wanted` in it, on all
/// threads.
template <class Copy>
void for_each_run(const Context& context, const Image& whole, const VoxelBox& extent, const VoxelBox& wanted,
                  std::size_t offset, std::size_t count, const Copy& copy) {
  const Index3 size = whole.geometry().size;
  const Index voxel = bytes_per_voxel(whole);
  const Index row_bytes = extent.size().x * voxel;
  const auto start = static_cast<Index>(offset);
  parallel_for(context, static_cast<Index>(count), Index{1} << 18, [&](Index begin, Index end) {
    for (Index row = (start + begin) / row_bytes; row * row_bytes < start + end; ++row) {
      const Index y = extent.begin.y + row % extent.size().y;
      const Index z = extent.begin.z + row / extent.size().y;
      if (!wanted.contains({wanted.begin.x, y, z})) continue;
      const Index left = row * row_bytes + (wanted.begin.x - extent.begin.x) * voxel - start;
      const Index first = std::max(left, begin);
      const Index last = std::min(left + wanted.size().x * voxel, end);
      const Index in_whole = ((z * size.y + y) * size.x + wanted.begin.x) * voxel;
      if (first < last) copy(first, in_whole + first - left, last - first);
    }
  });
}

}  // namespace

Image load_tile(const Context& context, const Image& whole, const VoxelBox& extent) {
  Geometry geometry = whole.geometry();
  geometry.origin = geometry.index_to_world(extent.begin.as<double>());
  geometry.size = extent.size();
  Image tile = allocate_image(context, geometry, whole.type(), whole.channels());
  const char* source = static_cast<const char*>(whole.bytes());
  const auto fill = [&](char* block, std::size_t offset, std::size_t count) {
    for_each_run(context, whole, extent, extent, offset, count,
                 [&](Index in_block, Index in_whole, Index bytes) {
                   std::memcpy(block + in_block, source + in_whole, bytes);
                 });
  };
  if (const auto& gpu = context.state()->gpu) {
    gpu->upload_from(fill, tile.bytes(), tile.byte_count());
  } else {
    fill(static_cast<char*>(tile.bytes()), 0, tile.byte_count());
  }
  return tile;
}

void store_core(const Context& context, const Image& tile, const VoxelBox& extent, const VoxelBox& core,
                Image& whole) {
  // The slices of the halo need not travel.
  const VoxelBox slices{{extent.begin.x, extent.begin.y, core.begin.z},
                        {extent.end.x, extent.end.y, core.end.z}};
  const Index slice_bytes = extent.size().x * extent.size().y * bytes_per_voxel(tile);
  const char* source = static_cast<const char*>(tile.bytes()) + (core.begin.z - extent.begin.z) * slice_bytes;
  char* target = static_cast<char*>(whole.bytes());
  const auto drain = [&](const char* block, std::size_t offset, std::size_t count) {
    for_each_run(context, whole, slices, core, offset, count,
                 [&](Index in_block, Index in_whole, Index bytes) {
                   std::memcpy(target + in_whole, block + in_block, bytes);
                 });
  };
  if (tile.device() == Device::cuda) {
    context.state()->gpu->download_to(drain, source, core.size().z * slice_bytes);
  } else {
    drain(source, 0, core.size().z * slice_bytes);
  }
}

}  // namespace tubula
