// The Hessian and its eigensystem, without branches. Entries may be 0, or about 1e-15 to 1e15 in size.
#if defined(TUBULA_FILTERS_HESSIAN_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_HESSIAN_LANES
#undef TUBULA_FILTERS_HESSIAN_LANES
#else
#define TUBULA_FILTERS_HESSIAN_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/core/vector.hpp"

TUBULA_LANES_BEGIN

struct Hessian {
  Lane xx, yy, zz, xy, xz, yz;
};

struct Hessian2D {
  Lane xx, yy, xy;
};

/// Ascending by signed value. Across a bright tube `low` and `middle` are negative, and `high` lies along it.
struct Eigenvalues {
  Lane low, middle, high;
};

struct Eigenvalues2D {
  Lane low, high;
};

struct LaneVector {
  Lane x, y, z;
};

/// What each entry's central difference is multiplied by.
struct HessianFactors {
  float xx, yy, zz, xy, xz, yz;
};

/// `per_axis` is 1 / spacing for plain derivatives, and sigma / spacing for scale-normalised ones.
TUBULA_LANE_FUNCTION HessianFactors hessian_factors(const Vec3f& per_axis) {
  const auto [x, y, z] = per_axis;
  return {x * x, y * y, z * z, 0.25F * x * y, 0.25F * x * z, 0.25F * y * z};
}

/// `at(dx, dy, dz)` gives the image at an offset of -1, 0 or 1 along each axis.
template <class At>
TUBULA_LANE_FUNCTION Hessian2D hessian_2d_at(const At& at, const HessianFactors& factors) {
  const Lane centre = at(0, 0, 0);
  return {MulAdd(centre, Splat(-2), at(1, 0, 0) + at(-1, 0, 0)) * Splat(factors.xx),
          MulAdd(centre, Splat(-2), at(0, 1, 0) + at(0, -1, 0)) * Splat(factors.yy),
          ((at(1, 1, 0) - at(-1, 1, 0)) - (at(1, -1, 0) - at(-1, -1, 0))) * Splat(factors.xy)};
}

template <class At>
TUBULA_LANE_FUNCTION Hessian hessian_at(const At& at, const HessianFactors& factors) {
  const Hessian2D slice = hessian_2d_at(at, factors);
  return {slice.xx,
          slice.yy,
          MulAdd(at(0, 0, 0), Splat(-2), at(0, 0, 1) + at(0, 0, -1)) * Splat(factors.zz),
          slice.xy,
          ((at(1, 0, 1) - at(-1, 0, 1)) - (at(1, 0, -1) - at(-1, 0, -1))) * Splat(factors.xz),
          ((at(0, 1, 1) - at(0, -1, 1)) - (at(0, 1, -1) - at(0, -1, -1))) * Splat(factors.yz)};
}

TUBULA_LANE_FUNCTION Lane squared_length(const LaneVector& v) {
  return MulAdd(v.x, v.x, MulAdd(v.y, v.y, v.z * v.z));
}

/// The sum of the squared eigenvalues.
TUBULA_LANE_FUNCTION Lane squared_norm(const Hessian& h) {
  return MulAdd(squared_length({h.xy, h.xz, h.yz}), Splat(2), squared_length({h.xx, h.yy, h.zz}));
}

TUBULA_LANE_FUNCTION Lane squared_norm(const Hessian2D& h) {
  return MulAdd(h.xy, h.xy, squared_length({h.xx, h.yy, h.xy}));
}

/// The eigenvalues are mean + spread t, for the roots of t^3 - 3 t - 2 skew.
struct Cubic {
  Lane mean, spread, skew;
};

TUBULA_LANE_FUNCTION Cubic cubic_of(const Hessian& h) {
  const Lane mean = (h.xx + h.yy + h.zz) * Splat(1.0F / 3);
  const Hessian b{h.xx - mean, h.yy - mean, h.zz - mean, h.xy, h.xz, h.yz};
  const Lane variance = squared_norm(b) * Splat(1.0F / 6);
  const Lane inverse = ReciprocalSqrt(Max(variance, Splat(1e-36F)));
  const Lane spread = variance * inverse;
  const Lane determinant = (b.xx * inverse) * (b.yy * b.zz - b.yz * b.yz) +
                           (b.xy * inverse) * (b.yz * b.xz - b.xy * b.zz) +
                           (b.xz * inverse) * (b.xy * b.yz - b.yy * b.xz);
  return {mean, spread, determinant * (inverse * inverse * Splat(0.5F))};
}

TUBULA_LANE_FUNCTION Eigenvalues eigenvalues(const Cubic& cubic) {
  // The root that lies apart from the other two has the skew's sign, and the size 2 cos(acos(r) / 3) with
  // r = |skew|. A fitted polynomial gives what that lacks of 2.
  const auto& [mean, spread, skew] = cubic;
  const Lane r = Min(Abs(skew), Splat(1));
  const Lane r2 = r * r;
  Lane fit = MulAdd(r, Splat(-0.00159196491F), Splat(0.00709449398F));
  fit = MulAdd(fit, r2, MulAdd(r, Splat(-0.0162536398F), Splat(0.0303714572F)));
  fit = MulAdd(fit, r2, MulAdd(r, Splat(-0.0653472003F), Splat(0.26794871F)));
  const Lane lack = (Splat(1) - r) * fit;
  const Lane offset = CopySign((Splat(2) - lack) * spread, skew);
  const Lane half_gap = spread * Sqrt(lack * MulAdd(lack, Splat(-0.75F), Splat(3)));

  const Lane apart = mean + offset;
  const Lane pair = MulAdd(offset, Splat(-0.5F), mean);
  const Lane lower = pair - half_gap;
  const Lane upper = pair + half_gap;
  return {Min(apart, lower), Max(lower, Min(apart, upper)), Max(apart, upper)};
}

/// Good to about 1e-6 of the matrix's norm, and to 1e-3 of it for two eigenvalues that nearly coincide.
TUBULA_LANE_FUNCTION Eigenvalues eigenvalues(const Hessian& h) {
  return eigenvalues(cubic_of(h));
}

TUBULA_LANE_FUNCTION Eigenvalues2D eigenvalues(const Hessian2D& h) {
  const Lane mean = (h.xx + h.yy) * Splat(0.5F);
  const Lane skew = (h.xx - h.yy) * Splat(0.5F);
  const Lane half_gap = Sqrt(MulAdd(skew, skew, h.xy * h.xy));
  return {mean - half_gap, mean + half_gap};
}

TUBULA_LANE_FUNCTION LaneVector cross_product(const LaneVector& a, const LaneVector& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

TUBULA_LANE_FUNCTION LaneVector longer_of(const LaneVector& a, const LaneVector& b) {
  const LaneMask first = squared_length(a) >= squared_length(b);
  return {IfThenElse(first, a.x, b.x), IfThenElse(first, a.y, b.y), IfThenElse(first, a.z, b.z)};
}

/// A vector of no length becomes the x axis.
TUBULA_LANE_FUNCTION LaneVector to_unit(const LaneVector& v) {
  const Lane squared = squared_length(v);
  const LaneMask usable = squared > Splat(1e-36F);
  const Lane inverse = IfThenElseZero(usable, ReciprocalSqrt(squared));
  return {IfThenElse(usable, v.x * inverse, Splat(1)), v.y * inverse, v.z * inverse};
}

/// The unit eigenvector of `eigenvalue`, of either sign. It is only as well defined as the eigenvalue lies
/// apart from the others: ask for a tube's axis (`high`), and derive the plane across it from that.
TUBULA_LANE_FUNCTION LaneVector eigenvector(const Hessian& h, Lane eigenvalue) {
  // The rows of H - eigenvalue I span the plane across the vector. Scaling keeps their products in range.
  const Hessian m{h.xx - eigenvalue, h.yy - eigenvalue, h.zz - eigenvalue, h.xy, h.xz, h.yz};
  const Lane scale = ReciprocalSqrt(Max(squared_norm(m), Splat(1e-36F)));
  const LaneVector first{m.xx * scale, m.xy * scale, m.xz * scale};
  const LaneVector second{first.y, m.yy * scale, m.yz * scale};
  const LaneVector third{first.z, second.z, m.zz * scale};
  return to_unit(longer_of(longer_of(cross_product(first, second), cross_product(second, third)),
                           cross_product(third, first)));
}

/// Its z is zero.
TUBULA_LANE_FUNCTION LaneVector eigenvector(const Hessian2D& h, Lane eigenvalue) {
  return to_unit(longer_of({h.xy, eigenvalue - h.xx, Splat(0)}, {eigenvalue - h.yy, h.xy, Splat(0)}));
}

inline constexpr float kPackedAxisLength = 32767;

/// An axis in 32 bits, good to 1e-4 radians: the x and y of the point where it leaves the upper half of an
/// octahedron. The vector must not be zero.
TUBULA_LANE_FUNCTION Lane pack_axis(const LaneVector& v) {
  const Lane scale = CopySign(Splat(kPackedAxisLength) / (Abs(v.x) + Abs(v.y) + Abs(v.z)), v.z);
  return pack_shorts(v.x * scale, v.y * scale);
}

/// A vector along the axis, not of unit length. Any bits give one.
TUBULA_LANE_FUNCTION LaneVector unpack_axis(Lane packed) {
  const Lane x = unpack_short<false>(packed);
  const Lane y = unpack_short<true>(packed);
  return {x, y, Splat(kPackedAxisLength) - Abs(x) - Abs(y)};
}

TUBULA_LANES_END

#endif
