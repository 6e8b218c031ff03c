// A Highway vector as a lane. Include lanes.hpp, whose guard covers this file.

#include <hwy/highway.h>

#include <algorithm>

#include "tubula/core/vector.hpp"

#ifndef TUBULA_LANES_BEGIN
#define TUBULA_LANES_BEGIN \
  HWY_BEFORE_NAMESPACE();  \
  namespace tubula::HWY_NAMESPACE {
#define TUBULA_LANES_END \
  }                      \
  HWY_AFTER_NAMESPACE();
#define TUBULA_LANE_FUNCTION HWY_INLINE
#endif

TUBULA_LANES_BEGIN

namespace hn = hwy::HWY_NAMESPACE;

using LaneTag = hn::ScalableTag<float>;
using Lane = hn::Vec<LaneTag>;
using LaneMask = hn::Mask<LaneTag>;
inline constexpr Index kLanes = hn::MaxLanes(LaneTag());

// NOLINTBEGIN(readability-identifier-naming)
TUBULA_LANE_FUNCTION Lane Splat(float value) {
  return hn::Set(LaneTag(), value);
}
TUBULA_LANE_FUNCTION bool Any(LaneMask mask) {
  return !hn::AllFalse(LaneTag(), mask);
}
// NOLINTEND(readability-identifier-naming)

TUBULA_LANE_FUNCTION Lane load(const float* source) {
  return hn::LoadU(LaneTag(), source);
}
TUBULA_LANE_FUNCTION void store(Lane values, float* target) {
  hn::StoreU(values, LaneTag(), target);
}

/// Loads no more than the `available` values that remain of a row. Lanes past them are zero.
TUBULA_LANE_FUNCTION Lane load(const float* source, Index available) {
  if (available >= kLanes) return load(source);
  float padded[kLanes] = {};
  std::copy_n(source, available, padded);
  return load(padded);
}

/// Stores no more than the `available` values that remain of a row.
TUBULA_LANE_FUNCTION void store(Lane values, float* target, Index available) {
  if (available >= kLanes) return store(values, target);
  float padded[kLanes];
  store(values, padded);
  std::copy_n(padded, available, target);
}

TUBULA_LANES_END
