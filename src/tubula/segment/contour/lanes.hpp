#if defined(TUBULA_SEGMENT_CONTOUR_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_SEGMENT_CONTOUR_LANES
#undef TUBULA_SEGMENT_CONTOUR_LANES
#else
#define TUBULA_SEGMENT_CONTOUR_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/segment/contour/backend.hpp"

TUBULA_LANES_BEGIN

/// Where the voxels of a tile, and the layer around it, lie in a local array.
template <int kDimension>
struct TileLayout {
  static constexpr int kWidth = static_cast<int>(contour_tile(kDimension).x);
  static constexpr int kHeight = static_cast<int>(contour_tile(kDimension).y);
  static constexpr int kDepth = static_cast<int>(contour_tile(kDimension).z);
  static constexpr int kRimZ = kDimension - 2;
  static constexpr int kRow = kWidth + 2;
  static constexpr int kSlice = kRow * (kHeight + 2);
  static constexpr int kCount = kSlice * (kDepth + 2 * kRimZ);

  static constexpr int stride(int axis) { return axis == 0 ? 1 : axis == 1 ? kRow : kSlice; }
  static constexpr int place(int x, int y, int z) { return (z + kRimZ) * kSlice + (y + 1) * kRow + x + 1; }
};

/// The square root of 1 / (1 + slope^2).
template <class At>
TUBULA_LANE_FUNCTION Lane edge_weight_at(const At& at, const Vec3f& scale) {
  const Lane x = (at(1, 0, 0) - at(-1, 0, 0)) * Splat(scale.x);
  const Lane y = (at(0, 1, 0) - at(0, -1, 0)) * Splat(scale.y);
  const Lane z = (at(0, 0, 1) - at(0, 0, -1)) * Splat(scale.z);
  return ReciprocalSqrt(MulAdd(x, x, MulAdd(y, y, MulAdd(z, z, Splat(1)))));
}

/// The pressure over the tension, less one factor of the edge weight, which the faces leave out too.
TUBULA_LANE_FUNCTION Lane force_at(Lane grey, Lane edge_weight, const ContourForces& forces) {
  const Lane pressure = (grey - Splat(forces.threshold)) * Splat(forces.per_grey);
  return Min(Max(pressure, Splat(-1)), Splat(1)) * edge_weight * Splat(1 / forces.tension);
}

TUBULA_LANE_FUNCTION Lane quick_reciprocal_sqrt(Lane a) {
#ifdef HWY_TARGET_INCLUDE
  const Lane guess = ApproximateReciprocalSqrt(a);
  return guess * MulAdd(a * guess, guess * Splat(-0.5F), Splat(1.5F));
#else
  return ReciprocalSqrt(a);
#endif
}

struct FaceSums {
  Lane flow;
  Lane conductance;
};

template <int kDimension, int kAxis, class At, class EdgeWeight>
TUBULA_LANE_FUNCTION void add_face(const At& u, const EdgeWeight& edge_weight, int sign,
                                   const Vec3f& per_voxel, FaceSums& sums) {
  using Layout = TileLayout<kDimension>;
  // Below this step between voxels the cost is quadratic, which lets flat parts of the field move.
  constexpr float kSoftStep = 0.2F;
  const int next = sign * Layout::stride(kAxis);
  const Lane step = u(next) - u(0);
  Lane square = MulAdd(step, step, Splat(kSoftStep * kSoftStep));
  for (int turn = 1; turn < kDimension; ++turn) {
    const int other = (kAxis + turn) % kDimension;
    const int side = Layout::stride(other);
    const Lane along = (u(side) - u(-side) + u(next + side) - u(next - side)) *
                       Splat(0.25F * per_voxel[other] / per_voxel[kAxis]);
    square = MulAdd(along, along, square);
  }
  const Lane conductance = edge_weight(next) * Splat(per_voxel[kAxis]) * quick_reciprocal_sqrt(square);
  sums.flow = MulAdd(conductance, step, sums.flow);
  sums.conductance = sums.conductance + conductance;
}

/// One damped Jacobi step of Chan and Vese's semi-implicit scheme. The accessors take layout offsets.
template <int kDimension, class At, class EdgeWeight>
TUBULA_LANE_FUNCTION Lane step_field(const At& u, const EdgeWeight& edge_weight, Lane force,
                                     const Vec3f& per_voxel) {
  Lane highest = Splat(0);
  Lane lowest = u(0);
  for (int axis = 0; axis < kDimension; ++axis) {
    const int side = TileLayout<kDimension>::stride(axis);
    highest = Max(highest, Max(u(-side), u(side)));
    lowest = Min(lowest, Min(u(-side), u(side)));
  }
  // Only a neighbour of the region may rise. That makes the field a contour, which cannot jump a gap.
  const Lane allowed = Min((highest - Splat(0.4F)) * Splat(4), Splat(1));
  if (!Any(allowed > Splat(0))) return Splat(0);
  if (!Any(Or(lowest < Splat(1), force < Splat(0)))) return Splat(1);

  FaceSums sums{force, Splat(1e-12F)};
  for (int sign = -1; sign <= 1; sign += 2) {
    add_face<kDimension, 0>(u, edge_weight, sign, per_voxel, sums);
    add_face<kDimension, 1>(u, edge_weight, sign, per_voxel, sums);
    if constexpr (kDimension == 3) add_face<kDimension, 2>(u, edge_weight, sign, per_voxel, sums);
  }
  const Lane moved = MulAdd(sums.flow / sums.conductance, Splat(0.8F), u(0));
  return Max(Min(moved, allowed), Splat(0));
}

TUBULA_LANES_END

#endif
