#pragma once

#include <cstdint>

namespace tubula {

using Index = std::int64_t;

/// Three components. Everything here is constexpr, which also makes it usable in GPU kernels.
template <class T>
struct Vector3 {
  T x{};
  T y{};
  T z{};

  constexpr T& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  template <class U>
  constexpr Vector3<U> as() const {
    return {static_cast<U>(x), static_cast<U>(y), static_cast<U>(z)};
  }

  constexpr Vector3& operator+=(const Vector3& other) { return *this = *this + other; }
  constexpr Vector3& operator-=(const Vector3& other) { return *this = *this - other; }

  friend constexpr bool operator==(const Vector3& a, const Vector3& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  friend constexpr Vector3 operator-(const Vector3& a) { return {-a.x, -a.y, -a.z}; }
  friend constexpr Vector3 operator+(const Vector3& a, const Vector3& b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  friend constexpr Vector3 operator-(const Vector3& a, const Vector3& b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  /// Component by component, as is the quotient below.
  friend constexpr Vector3 operator*(const Vector3& a, const Vector3& b) {
    return {a.x * b.x, a.y * b.y, a.z * b.z};
  }
  friend constexpr Vector3 operator/(const Vector3& a, const Vector3& b) {
    return {a.x / b.x, a.y / b.y, a.z / b.z};
  }
  friend constexpr Vector3 operator*(const Vector3& a, T factor) {
    return {a.x * factor, a.y * factor, a.z * factor};
  }
  friend constexpr Vector3 operator*(T factor, const Vector3& a) { return a * factor; }
  friend constexpr Vector3 operator/(const Vector3& a, T divisor) {
    return {a.x / divisor, a.y / divisor, a.z / divisor};
  }
};

using Vec3 = Vector3<double>;
using Vec3f = Vector3<float>;
using Index3 = Vector3<Index>;

template <class T>
constexpr T dot(const Vector3<T>& a, const Vector3<T>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class T>
constexpr Vector3<T> cross(const Vector3<T>& a, const Vector3<T>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace tubula
