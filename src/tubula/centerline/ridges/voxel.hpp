#pragma once

// The classic method at one voxel. Its smoothed values are multiples of a half, and are stored doubled. That
// makes every derivative a whole number, so all tests but the roundness are exact.

#include <cmath>
#include <cstdint>

#include "tubula/core/portable.hpp"
#include "tubula/core/vector.hpp"

namespace tubula {

/// The smoothed value of the voxels that the method leaves out: indices 0, 1 and n - 1 along any axis. Only
/// a voxel that no band admits can have it by itself.
inline constexpr std::int16_t kUnsmoothed = INT16_MIN;
inline constexpr int kBinomialSum = 64;
/// Ratios of eigenvalues that are closer than this count as equal. Whole numbers make exact ties common.
inline constexpr double kEigenvalueTolerance = 1e-6;

constexpr bool is_smoothed(Index index, Index size) {
  return index >= 2 && index <= size - 2;
}

TUBULA_PORTABLE std::int16_t nearest_int16(float value) {
  return static_cast<std::int16_t>(rintf(fminf(fmaxf(value, INT16_MIN), INT16_MAX)));
}

/// The ends of the band, all excluded, for the image and for the doubled smoothed values.
struct RidgeBand {
  std::int16_t low, high, smoothed_low, smoothed_high;

  constexpr bool keeps(std::int16_t value, std::int16_t smoothed) const {
    return low < value && value < high && smoothed != kUnsmoothed;
  }
  constexpr bool is_candidate(std::int16_t value, std::int16_t smoothed) const {
    return low < value && value < high && smoothed_low < smoothed && smoothed < smoothed_high;
  }
  bool operator==(const RidgeBand&) const = default;
};

/// A candidate that curves down in two directions, with all that k and r are tested against.
struct Crest {
  Index offset;
  float roundness;
  std::uint16_t slopes[3];  ///< The sizes of the gradient's components.
  /// Bit n: with only its n largest components, the gradient lies along the ridge.
  std::uint16_t level_across;
};

struct CrestLimits {
  int least_slope;  ///< Smaller ones count as zero.
  float least_roundness;

  constexpr bool admit(const Crest& crest) const {
    int kept = 0;
    for (const int slope : crest.slopes) kept += slope >= least_slope ? 1 : 0;
    return (crest.level_across >> kept & (crest.roundness >= least_roundness ? 1 : 0)) != 0;
  }
};

/// Four times the central differences. Entries stay within 2^19, so products of three fit 64 bits.
struct WholeHessian {
  std::int64_t xx, yy, zz, xy, xz, yz;

  constexpr Vec3 diagonal() const { return Index3{xx, yy, zz}.as<double>(); }
  constexpr Vec3 mixed() const { return Index3{xy, xz, yz}.as<double>(); }
  constexpr Index3 times(const Index3& v) const {
    return {dot({xx, xy, xz}, v), dot({xy, yy, yz}, v), dot({xz, yz, zz}, v)};
  }
};

TUBULA_PORTABLE WholeHessian whole_hessian(const std::int16_t* at, Index row, Index slice) {
  const auto pure = [&](Index a) { return 4 * (at[a] + at[-a] - 2 * at[0]); };
  const auto mixed = [&](Index a, Index b) { return at[a + b] + at[-a - b] - at[a - b] - at[b - a]; };
  return {pure(1), pure(row), pure(slice), mixed(1, row), mixed(1, slice), mixed(row, slice)};
}

template <class T>
constexpr T symmetric_determinant(T xx, T yy, T zz, T xy, T xz, T yz) {
  return xx * (yy * zz - yz * yz) + xy * (yz * xz - xy * zz) + xz * (xy * yz - yy * xz);
}

/// Whether two eigenvalues are negative, by Descartes' rule of signs, which is exact when all roots are real.
constexpr bool curves_down_twice(const WholeHessian& h) {
  const auto [xx, yy, zz, xy, xz, yz] = h;
  const std::int64_t trace = xx + yy + zz;
  const std::int64_t minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz;
  const std::int64_t determinant = symmetric_determinant(xx, yy, zz, xy, xz, yz);
  // On the sign bits, since branches on noise cannot be predicted.
  return ((trace & -minors) | (-determinant & (trace | minors))) < 0;
}

/// Ascending, and good to 1e-8 of the largest. It uses only operations that every processor rounds alike.
TUBULA_PORTABLE Vec3 ascending_eigenvalues(const Vec3& diagonal, const Vec3& mixed) {
  const double mean = (diagonal.x + diagonal.y + diagonal.z) * (1.0 / 3);
  const Vec3 pure = diagonal - Vec3{mean, mean, mean};
  const double variance = (dot(pure, pure) + 2 * dot(mixed, mixed)) * (1.0 / 6) + 1e-30;
  const double spread = std::sqrt(variance);
  const double skew =
      symmetric_determinant(pure.x, pure.y, pure.z, mixed.x, mixed.y, mixed.z) / (variance * spread);
  // The eigenvalues are mean + spread t for the roots of t^3 - 3 t - skew. One root always lies well apart,
  // so Newton's method finds it at once.
  const double size = std::fabs(skew);
  double root = 2 - (2 - size) * (0.134 - 0.0134 * size);
  for (int step = 0; step < 2; ++step) root = (2 * root * root * root + size) / (3 * root * root - 3);
  const double half_gap = spread * std::sqrt(std::fabs(3 - 0.75 * root * root));
  const double apart = std::copysign(root * spread, skew);
  const double lone = mean + apart;
  const double lower = mean - apart / 2 - half_gap;
  const double upper = mean - apart / 2 + half_gap;
  const auto least = [](double a, double b) { return a < b ? a : b; };
  const auto most = [](double a, double b) { return a > b ? a : b; };
  return {least(lone, lower), most(lower, least(lone, upper)), most(lone, upper)};
}

/// Whether `gradient` has no part across the ridge: it is zero, or an eigenvector of the highest eigenvalue.
TUBULA_PORTABLE bool lies_along_ridge(const Index3& gradient, const WholeHessian& h,
                                      const Vec3& eigenvalues) {
  const Index3 image = h.times(gradient);
  const Index3 turn = cross(image, gradient);
  if ((turn.x | turn.y | turn.z) != 0) return false;
  const double least = eigenvalues.z + kEigenvalueTolerance * eigenvalues.x;
  return static_cast<double>(dot(image, gradient)) >= least * static_cast<double>(dot(gradient, gradient));
}

TUBULA_PORTABLE Crest describe_crest(const std::int16_t* banded, Index offset, Index row, Index slice,
                                     const WholeHessian& h, const Vec3& eigenvalues) {
  const std::int16_t* at = banded + offset;
  const Index3 gradient{at[1] - at[0], at[row] - at[0], at[slice] - at[0]};
  Crest crest{offset, static_cast<float>(eigenvalues.y / eigenvalues.x), {}, 1};
  for (int axis = 0; axis < 3; ++axis)
    crest.slopes[axis] = static_cast<std::uint16_t>(gradient[axis] < 0 ? -gradient[axis] : gradient[axis]);
  for (const std::uint16_t least : crest.slopes) {
    const auto stays = [&](int i) { return static_cast<Index>(crest.slopes[i] >= least); };
    const Index3 kept{stays(0), stays(1), stays(2)};
    if (lies_along_ridge(gradient * kept, h, eigenvalues))
      crest.level_across |= 1 << (kept.x + kept.y + kept.z);
  }
  return crest;
}

}  // namespace tubula
