#if defined(TUBULA_SEGMENT_RIDGE_POINTS_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_SEGMENT_RIDGE_POINTS_LANES
#undef TUBULA_SEGMENT_RIDGE_POINTS_LANES
#else
#define TUBULA_SEGMENT_RIDGE_POINTS_LANES
#endif

#include "tubula/filters/smooth/hessian_lanes.hpp"
#include "tubula/segment/tubes/ridge_points_backend.hpp"

TUBULA_LANES_BEGIN

struct Crest {
  LaneMask found;
  LaneVector offset;  ///< From the voxel's centre, in voxels.
  LaneVector axis;
};

/// The cheap first test: the Laplacian of any tube that passes the threshold is below this bound.
template <int kDimension, class At>
TUBULA_LANE_FUNCTION LaneMask may_be_crest(const At& at, const RidgeSearch& search) {
  const HessianFactors factors = hessian_factors(search.sigma_in_voxels);
  const Lane twice = at(0, 0, 0) * Splat(2);
  Lane laplacian = MulAdd(at(1, 0, 0) + at(-1, 0, 0) - twice, Splat(factors.xx),
                          (at(0, 1, 0) + at(0, -1, 0) - twice) * Splat(factors.yy));
  if constexpr (kDimension == 3)
    laplacian = MulAdd(at(0, 0, 1) + at(0, 0, -1) - twice, Splat(factors.zz), laplacian);
  return laplacian < Splat((1.5F - kDimension) * search.threshold);
}

/// Strong enough across, and neither a blob nor a saddle along the axis.
TUBULA_LANE_FUNCTION LaneMask is_tube_like(Lane across, Lane along, float threshold) {
  return And(across < Splat(-threshold), And(along > across * Splat(0.8F), along < across * Splat(-0.5F)));
}

TUBULA_LANE_FUNCTION Lane dot_product(const LaneVector& a, const LaneVector& b) {
  return MulAdd(a.x, b.x, MulAdd(a.y, b.y, a.z * b.z));
}

template <class At>
TUBULA_LANE_FUNCTION LaneVector gradient_across(const At& at, const Vec3f& sigma, const LaneVector& axis) {
  const LaneVector g{(at(1, 0, 0) - at(-1, 0, 0)) * Splat(sigma.x / 2),
                     (at(0, 1, 0) - at(0, -1, 0)) * Splat(sigma.y / 2),
                     (at(0, 0, 1) - at(0, 0, -1)) * Splat(sigma.z / 2)};
  const Lane along = dot_product(g, axis);
  return {g.x - along * axis.x, g.y - along * axis.y, g.z - along * axis.z};
}

/// Finds the voxels where the grey value peaks across a tube, by a Newton step in its cross-section.
template <int kDimension, class At>
TUBULA_LANE_FUNCTION Crest find_crest(const At& at, const RidgeSearch& search) {
  const Vec3f& sigma = search.sigma_in_voxels;
  const HessianFactors factors = hessian_factors(sigma);
  Crest crest{};
  LaneVector step;
  Lane divisor;
  if constexpr (kDimension == 2) {
    const Hessian2D h = hessian_2d_at(at, factors);
    const Eigenvalues2D values = eigenvalues(h);
    crest.found = is_tube_like(values.low, values.high, search.threshold);
    if (!Any(crest.found)) return crest;
    crest.axis = eigenvector(h, values.high);
    step = gradient_across(at, sigma, crest.axis);
    divisor = Neg(values.low);
  } else {
    const Hessian h = hessian_at(at, factors);
    const Eigenvalues values = eigenvalues(h);
    crest.found = is_tube_like(values.middle, values.high, search.threshold);
    if (!Any(crest.found)) return crest;
    crest.axis = eigenvector(h, values.high);
    // Within the cross-section, the inverse of H is (trace - H) / determinant.
    const LaneVector g = gradient_across(at, sigma, crest.axis);
    const Lane trace = values.low + values.middle;
    step = {dot_product({h.xx, h.xy, h.xz}, g) - trace * g.x,
            dot_product({h.xy, h.yy, h.yz}, g) - trace * g.y,
            dot_product({h.xz, h.yz, h.zz}, g) - trace * g.z};
    divisor = values.low * values.middle;
  }
  const Lane inverse = Splat(1) / divisor;
  crest.offset = {step.x * inverse * Splat(sigma.x), step.y * inverse * Splat(sigma.y),
                  step.z * inverse * Splat(sigma.z)};
  // The step overshoots, so a crest between two voxels would be missed by both at exactly one half.
  const Lane farthest = Max(Abs(crest.offset.x), Max(Abs(crest.offset.y), Abs(crest.offset.z)));
  crest.found = And(crest.found, farthest < Splat(0.6F));
  return crest;
}

TUBULA_LANES_END

#endif
