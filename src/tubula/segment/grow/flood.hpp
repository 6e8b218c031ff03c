#pragma once

// The flood fill behind every rule of `grow`, on the context's device. Voxels connect through their faces.
// What may join is fixed beforehand, so the result does not depend on the order of visits.

#include <vector>

#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula {

/// The voxels whose offsets from a centre, times `scale`, are within 1. By default, all of them.
struct Reach {
  Index3 centre{};
  Vec3 scale{};
};

/// Which voxels may join a region.
struct Admission {
  enum class Test {
    bits,      ///< Those that are set in `bits`.
    band,      ///< Those whose value lies from `low` to `high`, both included.
    gradient,  ///< The seeds, and those whose gradient is below `k` times the image's steepest.
  };

  Test test = Test::bits;
  BitGrid bits;
  float low = 0;
  float high = 0;
  double k = 0;
  Reach reach{};  ///< Bounds the tests of values and gradients.
};

/// A seed, and how it fared in the test.
struct FloodSeed {
  Index3 voxel;
  float value = 0;
  float measure = 0;  ///< What was tested: the value, or the squared gradient.
  bool passes = true;
};

struct FloodTally {
  Index voxels = 0;
  Index tile_visits = 0;  ///< Depends on timing.
  float steepest = 0;     ///< The largest squared gradient, for that test.
  int failed_seeds = 0;
};

struct Flood {
  BitMask region;
  FloodTally tally;
  std::vector<FloodSeed> failed_seeds;
};

/// The admitted voxels that are connected to a seed. Values are tested only in the tiles that the region
/// reaches. If `mask` is given, it is a uint8 image of zeros on the context's device, and gets the region.
Flood flood(const Context& context, const Image& image, const Admission& admission,
            const std::vector<Index3>& seeds, Image* mask = nullptr);

}  // namespace tubula
