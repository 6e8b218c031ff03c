#pragma once

#include <cmath>
#include <numbers>

#include "tubula/core/portable.hpp"
#include "tubula/core/vector.hpp"

namespace tubula {

inline constexpr double kDegree = std::numbers::pi / 180;

template <class T>
TUBULA_PORTABLE T norm(const Vector3<T>& a) {
  return std::sqrt(dot(a, a));
}

template <class T>
TUBULA_PORTABLE T distance(const Vector3<T>& a, const Vector3<T>& b) {
  return norm(a - b);
}

/// The unit vector along `a`, or along x when `a` is zero.
template <class T>
TUBULA_PORTABLE Vector3<T> normalized(const Vector3<T>& a) {
  const T length = norm(a);
  return length > 0 ? a / length : Vector3<T>{1, 0, 0};
}

/// A unit vector at right angles to the unit vector `axis`. For an axis in the xy plane it lies in that
/// plane.
template <class T>
TUBULA_PORTABLE Vector3<T> perpendicular(const Vector3<T>& axis) {
  return normalized(cross(axis, std::abs(axis.z) < T(0.9) ? Vector3<T>{0, 0, 1} : Vector3<T>{1, 0, 0}));
}

/// The x for which x.x * a + x.y * b + x.z * c = target. The three columns must be independent.
template <class T>
TUBULA_PORTABLE Vector3<T> solve(const Vector3<T>& a, const Vector3<T>& b, const Vector3<T>& c,
                                 const Vector3<T>& target) {
  return Vector3<T>{dot(target, cross(b, c)), dot(target, cross(c, a)), dot(target, cross(a, b))} /
         dot(a, cross(b, c));
}

}  // namespace tubula
