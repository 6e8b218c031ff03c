#pragma once

// Constrained Laplacian smoothing (Gibson, MICCAI 1998) that keeps volume locally. Each round draws every
// vertex toward its neighbours, and records the volume that it sweeps as its deficit. Deficits spread over
// the surface, so those of a step's ridge and valley cancel. What remains is true shrinkage, and is restored
// along the normal. Lengths are in voxels.

#include <array>

#include "tubula/surface/net.hpp"

namespace tubula {

/// A vertex's x, y and z in voxel indices, and its deficit over its area. One register holds it.
using Place = float __attribute__((vector_size(16)));

/// Where the vertices lie on the smoothed surface of an image of `size`. Padding follows the last.
Buffer<Place> smooth_net(const Context& context, const SurfaceNet& net, const Index3& size);

/// One round. Its arrays are padded to whole batches.
struct SmoothingRound {
  static constexpr Index kBatch = 128;

  float pull = 0;        ///< The share of the way to the middle of its neighbours that a vertex goes.
  float correction = 0;  ///< The share of its deficit that it restores.

  std::array<Buffer<float>, 3> lowest;  ///< The box in which each vertex stays.
  std::array<Buffer<float>, 3> highest;
  Buffer<Place> places;
  Buffer<float> areas;
  Buffer<Place> other_places;  ///< Holds those of the round before, and receives those of the next.
  Buffer<float> next_areas;
  Buffer<float> deficits;  ///< With half of the last move recorded. The other half needs the normal after it.
};

void run_round(const Context& context, const SurfaceNet& net, const SmoothingRound& round);

}  // namespace tubula
