#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// How much of each voxel the lumen fills. The wall lies at one half.
struct Occupancy {
  Image voxels;    ///< uint8 on the host. Empty for a graph that has no mask.
  float none = 0;  ///< The values that stand for 0 and 1. Noise may go beyond them.
  float full = 1;
  bool is_graded = false;
};

/// Of a host image: a uint8 mask of 0 and 1, or float32 shares.
Occupancy occupancy_of(const Image& lumen);

/// Along the wall of a uint8 host mask of 0 and 1, the shares come from where the scan's grey values lie
/// between those in and around the nearest vessel. The scan may have any grid. It is an input error if it
/// does not show the graph's vessels.
Occupancy occupancy_from_scan(const Context& context, const Image& mask, const Graph& graph,
                              const Image& scan, double blur);

}  // namespace tubula
