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
#define TUBULA_LANE_LAMBDA HWY_ATTR __attribute__((always_inline))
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
/// For positive normal numbers, to within 1e-6 plus the result's own rounding.
TUBULA_LANE_FUNCTION Lane Log2(Lane a) {
  const hn::RebindToSigned<LaneTag> integers;
  // Split off the power of two that leaves a factor between sqrt(1/2) and sqrt(2).
  const auto bits = hn::BitCast(integers, a);
  const auto whole = hn::ShiftRight<23>(bits - hn::BitCast(integers, Splat(0.70710678F)));
  const Lane factor = hn::BitCast(LaneTag(), bits - hn::ShiftLeft<23>(whole));
  const Lane t = (factor - Splat(1)) / (factor + Splat(1));
  const Lane t2 = t * t;
  Lane series = MulAdd(t2, Splat(0.41219858F), Splat(0.57707802F));
  series = MulAdd(t2, MulAdd(t2, series, Splat(0.96179669F)), Splat(2.88539008F));
  return MulAdd(t, series, hn::ConvertTo(LaneTag(), whole));
}
// NOLINTEND(readability-identifier-naming)

/// Two numbers, rounded to 16-bit integers, in the bits of one float. It may be copied, but not computed
/// with.
TUBULA_LANE_FUNCTION Lane pack_shorts(Lane low, Lane high) {
  const hn::RebindToSigned<LaneTag> integers;
  return hn::BitCast(
      LaneTag(), Or(And(NearestInt(low), hn::Set(integers, 0xFFFF)), hn::ShiftLeft<16>(NearestInt(high))));
}
template <bool kHigh>
TUBULA_LANE_FUNCTION Lane unpack_short(Lane packed) {
  const auto bits = hn::BitCast(hn::RebindToSigned<LaneTag>(), packed);
  return hn::ConvertTo(LaneTag(), hn::ShiftRight<16>(kHigh ? bits : hn::ShiftLeft<16>(bits)));
}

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
