#include "tubula/core/pose.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

Quaternion operator*(const Quaternion& a, const Quaternion& b) {
  const Vec3 u{a.x, a.y, a.z};
  const Vec3 v{b.x, b.y, b.z};
  const Vec3 axis = v * a.w + u * b.w + cross(u, v);
  return {a.w * b.w - dot(u, v), axis.x, axis.y, axis.z};
}

double length_of(const Quaternion& q) {
  return std::sqrt(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z);
}

}  // namespace

Pose Pose::from_quaternion(const Vec3& position, const Quaternion& rotation) {
  const double length = length_of(rotation);
  const Vec3 axis = Vec3{rotation.x, rotation.y, rotation.z} / length;
  const auto turned = [&](const Vec3& v) {
    return v + 2.0 * cross(axis, cross(axis, v) + v * (rotation.w / length));
  };
  return {position, turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1})};
}

Quaternion Pose::quaternion() const {
  // Each row is the quaternion times four times one of its components. The longest is the most exact.
  const Vec3 skew{down.z - ahead.y, ahead.x - right.z, right.y - down.x};
  const Vec3 sums{down.z + ahead.y, ahead.x + right.z, right.y + down.x};
  const std::array<Quaternion, 4> rows{{{1 + right.x + down.y + ahead.z, skew.x, skew.y, skew.z},
                                        {skew.x, 1 + right.x - down.y - ahead.z, sums.z, sums.y},
                                        {skew.y, sums.z, 1 - right.x + down.y - ahead.z, sums.x},
                                        {skew.z, sums.y, sums.x, 1 - right.x - down.y + ahead.z}}};
  const Quaternion row = std::ranges::max(rows, {}, length_of);
  const double scale = (row.w < 0 ? -1 : 1) / length_of(row);
  return {row.w * scale, row.x * scale, row.y * scale, row.z * scale};
}

Pose Pose::moved(const Vec3& shift, const Vec3& turn) const {
  const double half = norm(turn) / 2;
  const Vec3 axis = normalized(turn) * std::sin(half);
  // Going through quaternions keeps the axes at right angles over any number of steps.
  return from_quaternion(position + to_patient(shift),
                         quaternion() * Quaternion{std::cos(half), axis.x, axis.y, axis.z});
}

Vec3 turn_between(const Pose& from, const Pose& to) {
  const Quaternion q =
      Pose{{}, from.to_camera(to.right), from.to_camera(to.down), from.to_camera(to.ahead)}.quaternion();
  const Vec3 axis{q.x, q.y, q.z};
  return normalized(axis) * (2 * std::atan2(norm(axis), q.w));
}

}  // namespace tubula
