#pragma once

// The airway as a cylinder, and a step of the camera in it. Lengths are in radii of the cylinder, and
// directions are in the axes of the camera before the step.

#include "tubula/core/pose.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::tracking {

/// The cylinder's axis passes through (offset_x, offset_y, 0) in the direction (slope_x, slope_y, 1).
struct Tube {
  double slope_x = 0;
  double slope_y = 0;
  double offset_x = 0;
  double offset_y = 0;
};

/// A pose's axes as kernels take them.
struct Axes {
  Vec3f right{1, 0, 0};
  Vec3f down{0, 1, 0};
  Vec3f ahead{0, 0, 1};

  static Axes of(const Pose& pose) {
    return {pose.right.as<float>(), pose.down.as<float>(), pose.ahead.as<float>()};
  }
};

/// A tube and a step as kernels take them.
struct StepModel {
  Vec3f along{0, 0, 1};  ///< The tube's axis.
  Vec3f across;          ///< The shortest way from the camera to that axis.
  Vec3f shift;
  Axes turned;

  static StepModel of(const Tube& tube, const Pose& step) {
    const Vec3 direction = normalized(Vec3{tube.slope_x, tube.slope_y, 1});
    const Vec3 offset{tube.offset_x, tube.offset_y, 0};
    return {direction.as<float>(), (offset - direction * dot(offset, direction)).as<float>(),
            step.position.as<float>(), Axes::of(step)};
  }
};

}  // namespace tubula::tracking
