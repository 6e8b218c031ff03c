#pragma once

#include "tubula/segment/airway_tree.hpp"

namespace tubula::airway {

/// A front that steps from voxel to voxel gets farther on small voxels than on large ones, even if they show
/// no more. So the tree is grown on a grid of its own, with cubic voxels and the same sharpness for any scan.
class EvenGrid {
 public:
  EvenGrid(const Context& context, const Scan& scan);

  /// The tree from `seed` with its stubs, back on the scan's grid. `scout` says where to look.
  Tree grow(const Tree& scout, const Vec3f& seed, const Lid& lid) const;

 private:
  const Context& context_;
  const Scan& scan_;
  float voxel_;
  Vec3f anchor_;  ///< A point of the grid.
};

}  // namespace tubula::airway
