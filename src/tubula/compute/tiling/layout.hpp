#pragma once

#include <functional>
#include <optional>
#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// An image cut into boxes, the cores, which their halos widen to tiles of nearly one size. Tiles are
/// numbered with x fastest.
struct TileLayout {
  Index3 size;
  Index3 halo;
  Index3 pieces{1, 1, 1};

  Index count() const { return pieces.x * pieces.y * pieces.z; }
  VoxelBox core(Index tile) const;
  /// The core and its halo, as far as the image reaches.
  VoxelBox extent(Index tile) const;
  Index3 largest_extent() const;

  /// The time that `devices` take over all tiles, counted in voxels.
  double cost(int devices) const;
};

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
