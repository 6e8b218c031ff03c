#pragma once

#include "tubula/core/vector.hpp"

namespace tubula {

/// A rotation, in Hamilton's convention.
struct Quaternion {
  double w = 1;
  double x = 0;
  double y = 0;
  double z = 0;
};

/// A camera's place, and OpenCV's camera axes as unit vectors, in the patient frame. The axes are the
/// columns of the rotation from camera to patient.
struct Pose {
  Vec3 position;
  Vec3 right{1, 0, 0};
  Vec3 down{0, 1, 0};
  Vec3 ahead{0, 0, 1};

  /// `rotation` turns camera axes into the patient's. It need not have unit length.
  static Pose from_quaternion(const Vec3& position, const Quaternion& rotation);
  /// Of unit length, and with w not negative.
  Quaternion quaternion() const;

  /// These two turn directions. For a point, add `position` afterwards or subtract it first.
  constexpr Vec3 to_patient(const Vec3& direction) const {
    return right * direction.x + down * direction.y + ahead * direction.z;
  }
  constexpr Vec3 to_camera(const Vec3& direction) const {
    return {dot(right, direction), dot(down, direction), dot(ahead, direction)};
  }

  /// Shifted, then turned about `turn` by its length in radians. Both are in this camera's axes, so a
  /// positive `turn.z` rolls the x axis toward the y axis.
  Pose moved(const Vec3& shift, const Vec3& turn) const;
};

/// The `turn` with which `from.moved` gives the axes of `to`. Its length is the angle between the two.
Vec3 turn_between(const Pose& from, const Pose& to);

}  // namespace tubula
