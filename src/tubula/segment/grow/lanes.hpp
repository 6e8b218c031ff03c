// What the rules of growth measure at a voxel. See compute/simd/lanes.hpp for the guard.
#if defined(TUBULA_SEGMENT_GROW_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_SEGMENT_GROW_LANES
#undef TUBULA_SEGMENT_GROW_LANES
#else
#define TUBULA_SEGMENT_GROW_LANES
#endif

#include <cfloat>

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/core/vector.hpp"

TUBULA_LANES_BEGIN

TUBULA_LANE_FUNCTION Lane finite_or_zero(Lane value) {
  return IfThenElseZero(Abs(value) <= Splat(FLT_MAX), value);
}

/// The bound keeps sums finite. It also stops a compiler from fusing the product with the sum that follows,
/// so that every back end rounds alike.
TUBULA_LANE_FUNCTION Lane squared_slope(Lane difference, float per_difference) {
  const Lane slope = difference * Splat(per_difference);
  return Min(slope * slope, Splat(FLT_MAX / 4));
}

TUBULA_LANE_FUNCTION Lane squared_gradient(Lane along_x, Lane along_y, Lane along_z,
                                           const Vec3f& per_difference) {
  return squared_slope(along_x, per_difference.x) + squared_slope(along_y, per_difference.y) +
         squared_slope(along_z, per_difference.z);
}

TUBULA_LANES_END

#endif
