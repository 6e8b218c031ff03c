#pragma once

#include <string>

#include "tubula/core/pose.hpp"

namespace tubula {

/// OpenCV's pinhole model: the point x, y, z in camera axes is seen at pixel fx x / z + cx, fy y / z + cy,
/// and pixel centres have whole coordinates. With `parallel` rays z is left out, so fx and fy are per mm.
struct Lens {
  Index width = 0;
  Index height = 0;
  double fx = 1;
  double fy = 1;
  double cx = 0;
  double cy = 0;
  bool parallel = false;

  static Lens orthographic(Index width, Index height, double pixel_size);
  /// `degrees` is the field of view across the width.
  static Lens pinhole(Index width, Index height, double degrees);
  /// The same view with `factor` times the pixels each way.
  Lens finer(Index factor) const;
};

/// The pixel at which a point is seen, and its depth along the camera's axis as z.
Vec3 to_pixel(const Lens& lens, const Pose& pose, const Vec3& point);

/// The side of the patient on which the viewer stands.
enum class Side { anterior, posterior, left, right, superior, inferior };

/// A camera at the origin. It then circles by `azimuth` degrees to its right and `elevation` degrees up.
Pose seen_from(Side side, double azimuth = 0, double elevation = 0);

/// A camera with the head up or, if it looks along the body, the front.
Pose looking_along(const Vec3& position, const Vec3& direction);

/// Such as "L", or "LP" for a direction well off the patient's axes.
std::string anatomical_letters(const Vec3& direction);

}  // namespace tubula
