#pragma once

// Both contours minimise the sum of cost * |grad u| - pressure * u over a field u in 0..1. The region is
// where u is above one half. Lengths are in units of the finest voxel spacing.

#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {

/// A tile takes this many steps at a time, while the voxels around it keep their values.
inline constexpr int kStepsPerRound = 8;
/// A tile in which no voxel has moved further in a round is at rest, and keeps its old values.
inline constexpr float kRestingChange = 0.02F;

constexpr Index3 contour_tile(int dimension) {
  return dimension == 2 ? Index3{16, 16, 1} : Index3{16, 8, 4};
}

struct ContourForces {
  Vec3f per_voxel;  ///< 1 / spacing.
  float threshold;  ///< The grey value at which the pressure is 0.
  float per_grey;   ///< Its slope, negative for a dark region. It saturates at -1 and 1.
  float tension;    ///< The outline's cost away from edges.
};

/// The bits of what a round says of a tile.
inline constexpr int kTileMoved = 1;
inline constexpr int kTileOccupied = 2;

struct ContourRound {
  Grid<const float> grey;
  const float*
      edge_weight;  ///< The square root of the edge-stopping function, or null where it is 1 everywhere.
  const float* before;
  float* after;
  Index3 seed;  ///< It stays inside.
  ContourForces forces;
  const Index3* corners;  ///< Of the tiles to step.
  int* reports;           ///< One for each.
  Index tile_count;
};

void step_tiles_cpu(const Context& context, const ContourRound& round);
void step_tiles_cuda(const Context& context, const ContourRound& round);

/// `scale` turns a central difference along each axis into a slope, in units of the one that halves the cost.
void find_edges_cpu(const Context& context, Grid<const float> grey, const Vec3f& scale, float* edge_weight);
void find_edges_cuda(const Context& context, Grid<const float> grey, const Vec3f& scale, float* edge_weight);

}  // namespace tubula
