#pragma once

// The CPU's passes over voxels, in SIMD.

#include "tubula/segment/grow/backend.hpp"

namespace tubula {

/// The largest squared gradient of the job's image.
float steepest_gradient_cpu(const Context& context, const FloodJob& job);

/// Sets a word for each slot of a tile: the voxels whose measure passes.
void test_tile_cpu(const FloodJob& job, const Passing& passing, int tile, Word* admitted);

/// Fills in a seed's value and measure.
void measure_seed_cpu(const FloodJob& job, FloodSeed& seed);

}  // namespace tubula
