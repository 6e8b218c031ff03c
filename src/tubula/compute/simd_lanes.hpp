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
TUBULA_LANE_FUNCTION Lane ReciprocalSqrt(Lane a) {
  return Splat(1) / Sqrt(a);
}
/// For exponents up to 127, with a relative error of 4e-6. Those below -60 count as -60, which keeps products
/// of the result clear of slow denormal numbers.
TUBULA_LANE_FUNCTION Lane Exp2(Lane a) {
  const hn::RebindToSigned<LaneTag> integers;
  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the lowest bits.
  const Lane rounder = Splat(12582912.0F);
  const Lane bounded = Max(a, Splat(-60));
  const Lane whole = bounded + rounder;
  const Lane rest = bounded - (whole - rounder);
  Lane power = MulAdd(rest, Splat(0.00967133854F), Splat(0.0559089077F));
  power = MulAdd(rest, MulAdd(rest, power, Splat(0.240222454F)), Splat(0.69312372F));
  power = MulAdd(rest, power, Splat(1));
  return hn::BitCast(LaneTag(),
                     hn::BitCast(integers, power) + hn::ShiftLeft<23>(hn::BitCast(integers, whole)));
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
