#pragma once

#include <vector>

#include "tubula/segment/contour_backend.hpp"
#include "tubula/segment/contour_window.hpp"

namespace tubula {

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
  Image ease_;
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
