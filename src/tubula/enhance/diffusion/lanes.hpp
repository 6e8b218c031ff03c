// The diffusion tensor and its conservative 19-point stencils.
#if defined(TUBULA_ENHANCE_VED_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_ENHANCE_VED_LANES
#undef TUBULA_ENHANCE_VED_LANES
#else
#define TUBULA_ENHANCE_VED_LANES
#endif

#include "tubula/enhance/diffusion/backend.hpp"
#include "tubula/filters/smooth/hessian_lanes.hpp"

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

TUBULA_LANE_FUNCTION Lane difference(const Sides& sides, Lane before, Lane after) {
  return sides.after * after - sides.before * before;
}

template <class At>
TUBULA_LANE_FUNCTION Lane link_flow(const At& at, Field field, int dx, int dy, int dz) {
  return (at(field, dx, dy, dz) + at(field, 0, 0, 0)) * (at(kValue, dx, dy, dz) - at(kValue, 0, 0, 0));
}

template <class At>
TUBULA_LANE_FUNCTION Lane mixed_over_diagonals(const At& at, const Sides& x, const Sides& y, const Sides& z) {
  const auto in_slice = [&](int dy) TUBULA_LANE_LAMBDA {
    return difference(x, link_flow(at, kXy, -1, dy, 0), link_flow(at, kXy, 1, dy, 0));
  };
  const auto to_slice = [&](int dz) TUBULA_LANE_LAMBDA {
    return difference(x, link_flow(at, kXz, -1, 0, dz), link_flow(at, kXz, 1, 0, dz)) +
           difference(y, link_flow(at, kYz, 0, -1, dz), link_flow(at, kYz, 0, 1, dz));
  };
  return difference(y, in_slice(-1), in_slice(1)) + difference(z, to_slice(-1), to_slice(1));
}

/// Each voxel turns its own central differences into a flux, and a face passes the mean of its two sides'.
template <class At>
TUBULA_LANE_FUNCTION Lane mixed_through_faces(const At& at, const Sides& x, const Sides& y, const Sides& z) {
  const auto rise_x = [&](int dy, int dz)
                          TUBULA_LANE_LAMBDA { return at(kValue, 1, dy, dz) - at(kValue, -1, dy, dz); };
  const auto rise_y = [&](int dx, int dz)
                          TUBULA_LANE_LAMBDA { return at(kValue, dx, 1, dz) - at(kValue, dx, -1, dz); };
  const auto rise_z = [&](int dx, int dy)
                          TUBULA_LANE_LAMBDA { return at(kValue, dx, dy, 1) - at(kValue, dx, dy, -1); };
  const auto flux_x = [&](int d) TUBULA_LANE_LAMBDA {
    return MulAdd(at(kXy, d, 0, 0), rise_y(d, 0), at(kXz, d, 0, 0) * rise_z(d, 0));
  };
  const auto flux_y = [&](int d) TUBULA_LANE_LAMBDA {
    return MulAdd(at(kXy, 0, d, 0), rise_x(d, 0), at(kYz, 0, d, 0) * rise_z(0, d));
  };
  const auto flux_z = [&](int d) TUBULA_LANE_LAMBDA {
    return MulAdd(at(kXz, 0, 0, d), rise_x(0, d), at(kYz, 0, 0, d) * rise_y(0, d));
  };
  const auto net = [](const Sides& sides, const auto& flux) TUBULA_LANE_LAMBDA {
    const Lane own = flux(0);
    return difference(sides, flux(-1) + own, flux(1) + own);
  };
  return net(x, flux_x) + net(y, flux_y) + net(z, flux_z);
}

/// What flows into a voxel in one step. `at(field, dx, dy, dz)` gives a field at an offset of -1, 0 or 1
/// along each axis. Past the border it must repeat the edge's value, and give any finite share.
template <Stencil kStencil, class At>
TUBULA_LANE_FUNCTION Lane inflow(const At& at, const Sides& x, const Sides& y, const Sides& z) {
  const Lane straight = (link_flow(at, kXx, -1, 0, 0) + link_flow(at, kXx, 1, 0, 0)) +
                        (link_flow(at, kYy, 0, -1, 0) + link_flow(at, kYy, 0, 1, 0)) +
                        (link_flow(at, kZz, 0, 0, -1) + link_flow(at, kZz, 0, 0, 1));
  if constexpr (kStencil == Stencil::published) {
    return straight + mixed_over_diagonals(at, x, y, z);
  } else {
    return straight + mixed_through_faces(at, x, y, z);
  }
}

TUBULA_LANES_END

#endif
