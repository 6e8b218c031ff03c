#pragma once

#include "tubula/centerline/ridges/voxel.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {

/// A volume and its doubled smoothed values, of which those in `core` are to be judged.
struct RidgeVolume {
  Grid<const std::int16_t> values;
  const std::int16_t* smoothed;
  VoxelBox core;

  constexpr Index row() const { return values.size.x; }
  constexpr Index slice() const { return values.size.x * values.size.y; }
  constexpr bool judges(Index offset) const {
    return core.size() == values.size || core.contains(values.voxel(offset));
  }
};

struct CrestList {
  Buffer<Crest> crests;  ///< The first `count` are filled, in no particular order.
  Index count = 0;
  Index candidates = 0;
};

void round_to_int16_cpu(const Context& context, const float* source, Index count, std::int16_t* target);
void round_to_int16_cuda(const Context& context, const float* source, Index count, std::int16_t* target);

void smooth_binomial_cpu(const Context& context, const Grid<const std::int16_t>& values,
                         std::int16_t* target);
void smooth_binomial_cuda(const Context& context, const Grid<const std::int16_t>& values,
                          std::int16_t* target);

CrestList list_crests_cpu(const Context& context, const RidgeVolume& volume, const RidgeBand& band);
CrestList list_crests_cuda(const Context& context, const RidgeVolume& volume, const RidgeBand& band);

// Sets the voxels of the crests that the limits admit, and counts them.
Index mark_crests_cpu(const Context& context, const CrestList& list, const CrestLimits& limits,
                      std::uint8_t* ridges);
Index mark_crests_cuda(const Context& context, const CrestList& list, const CrestLimits& limits,
                       std::uint8_t* ridges);

}  // namespace tubula
