#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tubula/compute/grid.hpp"

namespace tubula::blocks {

/// The voxels that two boxes share.
std::optional<VoxelBox> overlap(const VoxelBox& a, const VoxelBox& b);

constexpr Index voxels_in(const Index3& size) {
  return size.x * size.y * size.z;
}

/// A volume cut into blocks of one size, but for the last along each axis. They are numbered with x fastest.
/// Unlike the tiles of a `TileLayout`, they can be the chunks of a store.
struct Layout {
  Geometry geometry;
  Index3 block;

  Grid<void*> places() const;
  Index count() const { return places().count(); }
  std::vector<Index> all() const;

  VoxelBox core(Index number) const;
  /// A box and its halo, as far as the volume reaches.
  VoxelBox widened(const VoxelBox& box, const Index3& halo) const;
  Index block_at(const Index3& voxel) const;
  std::vector<Index> blocks_in(const VoxelBox& box) const;
  Geometry geometry_of(const VoxelBox& box) const;
};

/// The size of a block with its halo.
Index3 window_size(const Geometry& geometry, const Index3& block, const Index3& halo);

/// Sizes of block that are worth their tasks and their halos, from the best down to the smallest.
std::vector<Index3> block_sizes(const Geometry& geometry, const Index3& halo);

}  // namespace tubula::blocks
