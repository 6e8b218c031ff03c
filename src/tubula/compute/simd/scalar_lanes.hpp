#pragma once

// One float as a lane, with the operations under Highway's names. Include lanes.hpp, not this.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "tubula/core/portable.hpp"

#define TUBULA_LANES_BEGIN namespace tubula::scalar {
#define TUBULA_LANES_END }
#define TUBULA_LANE_LAMBDA
#ifdef __CUDACC__
#define TUBULA_LANE_FUNCTION __host__ __device__ __forceinline__
#else
#define TUBULA_LANE_FUNCTION inline
#endif

TUBULA_LANES_BEGIN

using Lane = float;
using LaneMask = bool;

// NOLINTBEGIN(readability-identifier-naming)
TUBULA_LANE_FUNCTION Lane Splat(float value) {
  return value;
}
TUBULA_LANE_FUNCTION Lane Abs(Lane a) {
  return fabsf(a);
}
TUBULA_LANE_FUNCTION Lane Neg(Lane a) {
  return -a;
}
TUBULA_LANE_FUNCTION Lane Min(Lane a, Lane b) {
  return fminf(a, b);
}
TUBULA_LANE_FUNCTION Lane Max(Lane a, Lane b) {
  return fmaxf(a, b);
}
TUBULA_LANE_FUNCTION Lane Sqrt(Lane a) {
  return sqrtf(a);
}
TUBULA_LANE_FUNCTION Lane ReciprocalSqrt(Lane a) {
#ifdef __CUDA_ARCH__
  return rsqrtf(a);
#else
  return 1 / sqrtf(a);
#endif
}
TUBULA_LANE_FUNCTION Lane Exp2(Lane a) {
  return exp2f(a);
}
TUBULA_LANE_FUNCTION Lane Log2(Lane a) {
  return log2f(a);
}
TUBULA_LANE_FUNCTION Lane MulAdd(Lane a, Lane b, Lane c) {
  return a * b + c;
}
TUBULA_LANE_FUNCTION Lane CopySign(Lane magnitude, Lane sign) {
  return copysignf(magnitude, sign);
}
TUBULA_LANE_FUNCTION Lane IfThenElse(LaneMask mask, Lane yes, Lane no) {
  return mask ? yes : no;
}
TUBULA_LANE_FUNCTION Lane IfThenElseZero(LaneMask mask, Lane yes) {
  return mask ? yes : 0.0F;
}
TUBULA_LANE_FUNCTION LaneMask And(LaneMask a, LaneMask b) {
  return a && b;
}
TUBULA_LANE_FUNCTION LaneMask Or(LaneMask a, LaneMask b) {
  return a || b;
}
TUBULA_LANE_FUNCTION LaneMask Not(LaneMask a) {
  return !a;
}
TUBULA_LANE_FUNCTION bool Any(LaneMask a) {
  return a;
}
// NOLINTEND(readability-identifier-naming)

TUBULA_LANE_FUNCTION Lane load(const float* source) {
  return *source;
}
TUBULA_LANE_FUNCTION void store(Lane value, float* target) {
  *target = value;
}
TUBULA_LANE_FUNCTION Lane pack_shorts(Lane low, Lane high) {
  const auto bits_of = [](float value) { return static_cast<std::uint32_t>(static_cast<int>(rintf(value))); };
  const std::uint32_t bits = (bits_of(low) & 0xFFFFU) | bits_of(high) << 16U;
  Lane packed = 0;
  memcpy(&packed, &bits, sizeof(packed));
  return packed;
}
template <bool kHigh>
TUBULA_LANE_FUNCTION Lane unpack_short(Lane packed) {
  std::uint32_t bits = 0;
  memcpy(&bits, &packed, sizeof(bits));
  return static_cast<std::int16_t>(kHigh ? bits >> 16U : bits);
}

TUBULA_LANES_END
