#pragma once

#include <array>
#include <optional>

#include "tubula/core/pose.hpp"

namespace tubula {

/// A place in a picture: x to the right and y down, with whole numbers at the centres of pixels.
struct PicturePoint {
  double x = 0;
  double y = 0;
};

/// A rectangle of pixels, given by its top left pixel and its size.
struct PictureCrop {
  Index x = 0;
  Index y = 0;
  Index width = 0;
  Index height = 0;
};

/// OpenCV's model of a camera: a pinhole behind a lens with radial and tangential distortion.
struct Camera {
  Index width = 0;
  Index height = 0;
  double fx = 1;
  double fy = 1;
  double cx = 0;
  double cy = 0;
  std::array<double, 5> distortion{};  ///< k1, k2, p1, p2, k3.

  /// A camera without distortion that sees `degrees` across the shorter side of its picture.
  static Camera with_field_of_view(Index width, Index height, double degrees);

  /// Where a point in camera axes is seen. It must lie ahead, and within `widest_slope`.
  PicturePoint project(const Vec3& point) const;
  /// The direction, with z = 1, that is seen at `pixel`. None if the lens model does not reach that far out.
  std::optional<Vec3> ray(const PicturePoint& pixel) const;

  /// From the picture of the bare pinhole, with the same fx, fy, cx and cy, to the real one, and back.
  PicturePoint distort(const PicturePoint& ideal) const;
  std::optional<PicturePoint> undistort(const PicturePoint& pixel) const;

  /// The tangent of the angle from the axis beyond which the distortion's polynomial folds back into the
  /// picture, or that of 85 degrees. It takes microseconds, so keep the result.
  double widest_slope() const;

  /// The camera of the same picture, resampled or cropped.
  Camera resized(Index new_width, Index new_height) const;
  Camera cropped(const PictureCrop& crop) const;
};

}  // namespace tubula
