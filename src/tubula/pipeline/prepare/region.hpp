#pragma once

#include <string>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/graph/network.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {

/// The part of an image that `AnalyzeOptions::within` marks, or all of it if that is empty.
class Region {
 public:
  /// `stored` is the image's geometry, and `placed` the one in which it is measured.
  Region(const Context& context, const Image& within, const Geometry& stored, const Geometry& placed);

  bool is_whole() const { return mask_.empty(); }
  /// Its volume or area, or 0 if it is the whole image.
  double size() const { return size_; }
  /// Around it in the canonical grid, with room for smoothing.
  VoxelBox box() const;

  /// `place` is measured along the axes of `grid`.
  bool contains(const Geometry& grid, const Vec3f& place) const;
  /// As uint8 on the host, on the image's own grid or a box of the canonical one. Empty if it is whole.
  Image on(const Geometry& grid) const;
  /// Ends each path where it leaves the region.
  void keep_inside(Network& network) const;

 private:
  Context host_;
  Image mask_;
  double size_ = 0;
};

// What `AnalyzeOptions::within` and `AnalyzeOptions::seeds` leave of an image's vessels.

/// Throws an input error unless `within` is empty, or on the image's grid in any order of axes.
void check_within(const Image& within, const Geometry& geometry);

/// Throws an input error that names the first seed outside the image.
void check_seeds(const std::vector<Vec3>& seeds, const Geometry& geometry);

/// Keeps the connected pieces that hold a seed, or pass within two voxels of one. Without seeds it keeps all.
/// A seed that touches nothing gets a warning, and it is an input error if none does.
void keep_seeded(const Context& context, const Image& image, Network& network, const std::vector<Vec3>& seeds,
                 std::vector<std::string>& warnings);

/// Of a mask, from its projections. Without any, it ends at 0.
VoxelBox box_of_set_voxels(const Projections& projections, Index margin);

}  // namespace tubula
