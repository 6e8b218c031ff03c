#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// The voxels that two boxes share.
std::optional<VoxelBox> intersection(const VoxelBox& a, const VoxelBox& b);

/// An image cut into boxes, the cores, which their halos widen to tiles. Tiles are numbered with x fastest.
struct TileLayout {
  Index3 size;
  Index3 halo;
  Index3 pieces{1, 1, 1};
  /// The size of every core but the last along each axis. Zeros make the tiles nearly equal instead.
  Index3 pitch;

  Index count() const { return pieces.x * pieces.y * pieces.z; }
  VoxelBox core(Index tile) const;
  /// A box and a margin around it, as far as the image reaches.
  VoxelBox widened(const VoxelBox& box, const Index3& margin) const;
  VoxelBox extent(Index tile) const { return widened(core(tile), halo); }
  /// No tile is larger.
  Index3 largest_extent() const;

  /// The tile whose core holds a voxel, and those whose cores meet a box.
  Index tile_at(const Index3& voxel) const;
  std::vector<Index> tiles_in(const VoxelBox& box) const;

  /// The time that `devices` take over all tiles, counted in voxels.
  double cost(int devices) const;
};

/// Cores of one size, which can be the chunks of a store.
TileLayout regular_layout(const Index3& size, const Index3& core, const Index3& halo = {});

/// The layout with the smallest tiles that are worth their halos: three halos wide.
TileLayout finest_layout(const Index3& size, const Index3& halo);

/// No tile of a finest layout is larger than this, whatever the image's size.
Index3 widest_finest_tile(const Index3& halo);

/// The cheapest layout whose largest extent `fits`. What fits must also fit when it is made smaller.
std::optional<TileLayout> cheapest_layout(const Index3& size, const Index3& halo, int devices,
                                          const std::function<bool(const Index3&)>& fits);

/// A box of a host image as an image on the context's device, each voxel at its old world position.
Image load_tile(const Context& context, const Image& whole, const VoxelBox& extent);

/// Copies the voxels of `core` from an image on the context's device, which covers `extent`, to a host image.
/// Both boxes count in the host image's voxels.
void store_core(const Context& context, const Image& tile, const VoxelBox& extent, const VoxelBox& core,
                Image& whole);

}  // namespace tubula
