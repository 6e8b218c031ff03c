// The diffusion tensor and its conservative 19-point stencil.
#if defined(TUBULA_ENHANCE_VED_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_ENHANCE_VED_LANES
#undef TUBULA_ENHANCE_VED_LANES
#else
#define TUBULA_ENHANCE_VED_LANES
#endif

#include "tubula/enhance/ved_backend.hpp"
#include "tubula/filters/hessian_lanes.hpp"

TUBULA_LANES_BEGIN

/// What the stencil reads of a voxel: its value, and its share of the weight on each kind of link.
enum Field { kValue, kXx, kYy, kZz, kXy, kXz, kYz, kFieldCount };

/// Calls `emit(field, share)` for the six entries of a voxel's tensor.
template <class Emit>
TUBULA_LANE_FUNCTION void link_shares(const DiffusionStep& step, Lane vesselness, Lane packed_axis,
                                      const Emit& emit) {
  const Lane strength = IfThenElseZero(vesselness > Splat(0), Exp2(Log2(vesselness) * Splat(step.exponent)));
  const LaneVector axis = unpack_axis(packed_axis);
  // D = across I + (along - across) axis axis^T, here halved.
  const Lane across = MulAdd(strength, Splat(0.5F * (step.epsilon - 1)), Splat(0.5F));
  const Lane excess = strength * Splat(0.5F * (step.omega - step.epsilon)) / squared_length(axis);
  const auto [x, y, z] = step.per_axis;
  const Lane excess_x = excess * axis.x;
  const Lane excess_y = excess * axis.y;
  emit(kXx, MulAdd(excess_x, axis.x, across) * Splat(x * x));
  emit(kYy, MulAdd(excess_y, axis.y, across) * Splat(y * y));
  emit(kZz, MulAdd(excess * axis.z, axis.z, across) * Splat(z * z));
  emit(kXy, excess_x * axis.y * Splat(0.5F * x * y));
  emit(kXz, excess_x * axis.z * Splat(0.5F * x * z));
  emit(kYz, excess_y * axis.z * Splat(0.5F * y * z));
}

/// Along one axis, 1 where there is a voxel before or after this one, else 0.
struct Sides {
  Lane before, after;
};

/// What flows into a voxel in one step. `at(field, dx, dy, dz)` gives a field at an offset of -1, 0 or 1
/// along each axis. Past the border it must repeat the edge's value, and give any finite share.
template <class At>
TUBULA_LANE_FUNCTION Lane inflow(const At& at, const Sides& x, const Sides& y, const Sides& z) {
  const Lane value = at(kValue, 0, 0, 0);
  const auto link = [&](Field field, int dx, int dy, int dz) TUBULA_LANE_LAMBDA {
    return (at(field, dx, dy, dz) + at(field, 0, 0, 0)) * (at(kValue, dx, dy, dz) - value);
  };
  const auto difference = [](const Sides& sides, Lane before, Lane after)
                              TUBULA_LANE_LAMBDA { return sides.after * after - sides.before * before; };
  const auto diagonals = [&](int dz) TUBULA_LANE_LAMBDA {
    return difference(x, link(kXz, -1, 0, dz), link(kXz, 1, 0, dz)) +
           difference(y, link(kYz, 0, -1, dz), link(kYz, 0, 1, dz));
  };
  const Lane straight = (link(kXx, -1, 0, 0) + link(kXx, 1, 0, 0)) +
                        (link(kYy, 0, -1, 0) + link(kYy, 0, 1, 0)) +
                        (link(kZz, 0, 0, -1) + link(kZz, 0, 0, 1));
  const Lane in_slice = difference(y, difference(x, link(kXy, -1, -1, 0), link(kXy, 1, -1, 0)),
                                   difference(x, link(kXy, -1, 1, 0), link(kXy, 1, 1, 0)));
  return straight + in_slice + difference(z, diagonals(-1), diagonals(1));
}

TUBULA_LANES_END

#endif
