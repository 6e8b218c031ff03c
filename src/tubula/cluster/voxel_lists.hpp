#pragma once

// A mask while it is thinned: for each block, a note that lists the voxels that are left.

#include <cstdint>

#include "tubula/cluster/tasks.hpp"

namespace tubula::cluster {

struct ListedVoxel {
  Vector3<std::uint16_t> place;  ///< Within its block.
  std::uint16_t depth;           ///< As a `ThinVoxel`'s.
  float radius;                  ///< Its value in the mask's distance transform.
};

/// A block's list as a sweep of thinning left it. `list_voxels` makes that of sweep 0.
struct ListName {
  Index block;
  Index sweep;
};

std::vector<ListedVoxel> read_list(const Task& task, const ListName& name);
void write_list(const Task& task, Index sweep, const std::vector<ListedVoxel>& voxels);

}  // namespace tubula::cluster
