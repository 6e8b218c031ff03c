#include "tubula/cluster/layout.hpp"

#include <algorithm>
#include <numeric>

namespace tubula::blocks {
namespace {

constexpr Index3 kOne{1, 1, 1};

Index3 least(const Index3& a, const Index3& b) {
  return {std::min(a.x, b.x), std::min(a.y, b.y), std::min(a.z, b.z)};
}

Index3 most(const Index3& a, const Index3& b) {
  return -least(-a, -b);
}

}  // namespace

std::optional<VoxelBox> overlap(const VoxelBox& a, const VoxelBox& b) {
  const VoxelBox shared{most(a.begin, b.begin), least(a.end, b.end)};
  return shared.contains(shared.begin) ? std::optional(shared) : std::nullopt;
}

Grid<void*> Layout::places() const {
  return {nullptr, (geometry.size + block - kOne) / block};
}

std::vector<Index> Layout::all() const {
  std::vector<Index> numbers(count());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

VoxelBox Layout::core(Index number) const {
  const Index3 begin = places().voxel(number) * block;
  return {begin, least(begin + block, geometry.size)};
}

VoxelBox Layout::widened(const VoxelBox& box, const Index3& halo) const {
  return {most(box.begin - halo, {}), least(box.end + halo, geometry.size)};
}

Index Layout::block_at(const Index3& voxel) const {
  const auto [x, y, z] = voxel / block;
  return places().offset(x, y, z);
}

std::vector<Index> Layout::blocks_in(const VoxelBox& box) const {
  const Index3 first = box.begin / block;
  const Grid<void*> touched{nullptr, (box.end - kOne) / block - first + kOne};
  std::vector<Index> numbers(touched.count());
  for (Index i = 0; i < touched.count(); ++i) numbers[i] = block_at((first + touched.voxel(i)) * block);
  return numbers;
}

Geometry Layout::geometry_of(const VoxelBox& box) const {
  Geometry part = geometry;
  part.size = box.size();
  part.origin = geometry.index_to_world(box.begin.as<double>());
  return part;
}

Index3 window_size(const Geometry& geometry, const Index3& block, const Index3& halo) {
  return least(block + halo + halo, geometry.size);
}

std::vector<Index3> block_sizes(const Geometry& geometry, const Index3& halo) {
  const Index scale = geometry.dimension() == 2 ? 8 : 1;
  // Past both of these, a larger block saves little, and leaves fewer tasks to share out.
  const Index ample = std::max(256 * scale, 4 * std::max({halo.x, halo.y, halo.z}));
  std::vector<Index3> sizes;
  for (const Index unscaled : {768, 512, 384, 256, 192, 128, 96, 64, 48, 32}) {
    const Index side = unscaled * scale;
    if (side <= ample) sizes.push_back(least({side, side, side}, geometry.size));
  }
  return sizes;
}

}  // namespace tubula::blocks
