#pragma once

#include <vector>
#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/segment/contour/backend.hpp"

namespace tubula {

/// The part of an image that a contour works in. It begins and ends on whole tiles, or at the image's edge.
struct ContourWindow {
  VoxelBox box;
  Image grey;  ///< The smoothed floats, on the context's device.
};

/// The window that holds as much of `wanted` as the image has.
ContourWindow open_window(const Context& context, const Image& host_image, const VoxelBox& wanted);

/// How many voxels along each axis cover `voxels` of the finest spacing. It is 0 along z in 2D.
Index3 reach_of(const Geometry& geometry, double voxels);

/// A contour on the move. It steps only the tiles in or next to which something has changed, and widens its
/// window when the region nears a side.
class ContourFront {
 public:
  /// It starts as a small ball around `seed`, a voxel of the image. An edge with the slope `edge_slope`, in
  /// grey values per finest voxel, halves the outline's cost. 0 ignores edges.
  ContourFront(const Context& context, Image host_image, ContourWindow window, const Index3& seed,
               float edge_slope);

  /// Takes a round of steps, and returns whether anything moved.
  bool advance(const ContourForces& forces);
  /// Makes the whole region feel that the forces have changed.
  void wake();

  const ContourWindow& window() const { return window_; }
  const Image& field() const { return field_; }
  /// The first voxels, in the window, of the tiles that hold a part of the region.
  std::vector<Index3> occupied_tiles() const;

 private:
  void start_from(const Image& host_field);
  void activate_around(const Index3& tile);
  void widen_to(const VoxelBox& wanted);

  const Context& context_;
  Image image_;
  ContourWindow window_;
  Index3 seed_;
  float edge_slope_;
  Image edge_weight_;
  Image field_;
  Image spare_;  ///< Equal to the field, but for the tiles that are active.

  // Tiles are counted over the whole image, so that a wider window leaves them as they are.
  Index3 tile_size_;
  Grid<const bool> tiles_;  ///< Only its size is used.
  std::vector<bool> occupied_;
  std::vector<bool> queued_;
  std::vector<Index> active_;
};

}  // namespace tubula
