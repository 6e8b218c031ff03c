// The vesselness formulas, for bright tubes.
#if defined(TUBULA_ENHANCE_VESSELNESS_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_ENHANCE_VESSELNESS_LANES
#undef TUBULA_ENHANCE_VESSELNESS_LANES
#else
#define TUBULA_ENHANCE_VESSELNESS_LANES
#endif

#include <numbers>
#include <type_traits>

#include "tubula/enhance/vesselness/backend.hpp"
#include "tubula/filters/smooth/hessian_lanes.hpp"

TUBULA_LANES_BEGIN

template <class H>
constexpr bool kIsVolume = std::is_same_v<H, Hessian>;

TUBULA_LANE_FUNCTION HessianFactors gained_factors(const ScaleView& view) {
  const HessianFactors f = hessian_factors(view.per_axis);
  const float gain = view.gain;
  return {gain * f.xx, gain * f.yy, gain * f.zz, gain * f.xy, gain * f.xz, gain * f.yz};
}

template <class H, class At>
TUBULA_LANE_FUNCTION H hessian_of(const At& at, const HessianFactors& factors) {
  if constexpr (kIsVolume<H>) {
    return hessian_at(at, factors);
  } else {
    return hessian_2d_at(at, factors);
  }
}

TUBULA_LANE_FUNCTION Lane trace(const Hessian& h) {
  return h.xx + h.yy + h.zz;
}
TUBULA_LANE_FUNCTION Lane trace(const Hessian2D& h) {
  return h.xx + h.yy;
}

TUBULA_LANE_FUNCTION Eigenvalues tube_eigenvalues(const Hessian& h) {
  return eigenvalues(h);
}
/// A line in a picture counts as a round tube, which turns each 3D formula into its 2D form.
TUBULA_LANE_FUNCTION Eigenvalues tube_eigenvalues(const Hessian2D& h) {
  const Eigenvalues2D values = eigenvalues(h);
  return {values.low, values.low, values.high};
}

/// False where the response is sure not to exceed `best`, which spares most voxels their eigenvalues.
template <class H>
TUBULA_LANE_FUNCTION LaneMask may_exceed(VesselnessMethod method, const H& h, Lane value, Lane best,
                                         float rounding, float contrast) {
  const Lane norm2 = squared_norm(h);
  const Lane error = value * Splat(rounding);
  const LaneMask significant = norm2 > MulAdd(error, error, Splat(1e-30F));
  if (method == VesselnessMethod::sato) return And(significant, Sqrt(norm2) * Splat(contrast) > best);
  // With middle + high < 0 the trace is below `low`, whose square is at least a third of the squared norm.
  const Lane sum = trace(h);
  const LaneMask tubular = And(significant, sum * Abs(sum) < norm2 * Splat(kIsVolume<H> ? -0.33F : 0.0F));
  // Frangi's last factor, 1 - exp(-t), is less than t.
  return method == VesselnessMethod::frangi ? And(tubular, norm2 * Splat(0.5F * contrast) > best) : tubular;
}

/// exp(-square / 2 width^2)
TUBULA_LANE_FUNCTION Lane bell(Lane square, float width) {
  constexpr float kHalfLog2E = 0.72134752F;
  return Exp2(square * Splat(-kHalfLog2E / (width * width)));
}

/// Whether the eigenvalues of largest size are the negative ones.
TUBULA_LANE_FUNCTION LaneMask is_bright_tube(const Eigenvalues& e) {
  return e.middle + e.high < Splat(0);
}

template <class H>
TUBULA_LANE_FUNCTION Lane frangi(const Eigenvalues& e, Lane norm2, float inverse_gamma2) {
  constexpr float kAlpha = 0.5F;
  constexpr float kBeta = 0.5F;
  const Lane inverse = Splat(1) / MulAdd(e.middle, e.low, Splat(1e-37F));
  Lane response =
      bell(e.high * e.high * inverse, kBeta) * (Splat(1) - bell(norm2 * Splat(inverse_gamma2), 1));
  if constexpr (kIsVolume<H>) {
    const Lane roundness = e.middle * e.middle * inverse;
    response = response * (Splat(1) - bell(roundness * roundness, kAlpha));
  }
  return IfThenElseZero(is_bright_tube(e), response);
}

/// 1 - exp(-t), with a small relative error also for small t.
TUBULA_LANE_FUNCTION Lane saturate(Lane t) {
  const Lane series = t * MulAdd(t, MulAdd(t, Splat(1.0F / 6), Splat(-0.5F)), Splat(1));
  return IfThenElse(t < Splat(0.05F), series, Splat(1) - Exp2(t * Splat(-std::numbers::log2e_v<float>)));
}

/// Diffusion takes a high root of this response, so its smallest values count too.
template <class H>
TUBULA_LANE_FUNCTION Lane smooth_frangi(const Eigenvalues& e, Lane norm2, float inverse_gamma2,
                                        const SmoothShape& shape) {
  const Lane inverse = Splat(1) / MulAdd(e.middle, e.low, Splat(1e-37F));
  const Lane fading = Splat(shape.fade) / Max(Neg(e.low), Splat(1e-18F));
  const Lane exponent =
      MulAdd(e.high * e.high, Splat(shape.blob), fading) * inverse * Splat(-std::numbers::log2e_v<float>);
  Lane response = Exp2(exponent) * saturate(norm2 * Splat(0.5F * inverse_gamma2));
  if constexpr (kIsVolume<H>) {
    const Lane roundness = e.middle * e.middle * inverse;
    response = response * saturate(roundness * roundness * Splat(shape.plate));
  }
  return IfThenElseZero(And(is_bright_tube(e), exponent > Splat(-60)), response);
}

TUBULA_LANE_FUNCTION Lane sato(const Eigenvalues& e, float to_grey) {
  // Curving down along the axis, as a blob does, costs more than curving up, as a stenosis does.
  constexpr float kAlphaDown = 0.5F;
  constexpr float kAlphaUp = 2;
  const Lane ratio =
      e.high / e.middle * IfThenElse(e.high < Splat(0), Splat(1 / kAlphaDown), Splat(1 / kAlphaUp));
  return IfThenElseZero(e.middle < Splat(0), e.middle * Splat(-to_grey) * bell(ratio * ratio, 1));
}

TUBULA_LANE_FUNCTION Lane jerman(const Eigenvalues& e, float least_curvature) {
  const Lane ratio = e.middle / Min(e.low, Splat(-least_curvature));
  const Lane sum = ratio + Splat(1);
  const Lane rising = Splat(27) * ratio * ratio * (Splat(1) - ratio) / (sum * sum * sum);
  return IfThenElseZero(is_bright_tube(e), IfThenElse(ratio < Splat(0.5F), Min(rising, Splat(1)), Splat(1)));
}

template <class H>
TUBULA_LANE_FUNCTION Lane tube_response(VesselnessMethod method, const Eigenvalues& e, Lane norm2,
                                        float contrast) {
  if (method == VesselnessMethod::frangi) return frangi<H>(e, norm2, contrast);
  return method == VesselnessMethod::sato ? sato(e, contrast) : jerman(e, contrast);
}

/// The squared contrast: for Frangi the Hessian's norm, for Jerman a dominant negative eigenvalue.
template <class H>
TUBULA_LANE_FUNCTION Lane strength(VesselnessMethod method, const H& h) {
  if (method == VesselnessMethod::frangi) return squared_norm(h);
  const Eigenvalues e = tube_eigenvalues(h);
  return IfThenElseZero(e.low + e.high < Splat(0), e.low * e.low);
}

template <class H>
TUBULA_LANE_FUNCTION LaneVector world_axis(const H& h, Lane high, const std::array<Vec3f, 3>& axes) {
  const LaneVector v = eigenvector(h, high);
  return to_unit({v.x * Splat(axes[0].x) + v.y * Splat(axes[1].x) + v.z * Splat(axes[2].x),
                  v.x * Splat(axes[0].y) + v.y * Splat(axes[1].y) + v.z * Splat(axes[2].y),
                  v.x * Splat(axes[0].z) + v.y * Splat(axes[1].z) + v.z * Splat(axes[2].z)});
}

TUBULA_LANES_END

#endif
