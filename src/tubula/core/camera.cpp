#include "tubula/core/camera.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tubula {
namespace {

/// What the lens does to a point on the plane z = 1.
struct Bent {
  PicturePoint point;
  double radial;  ///< The factor on its distance from the axis.
  double xx;      ///< The derivatives, which are symmetric.
  double xy;
  double yy;

  double determinant() const { return xx * yy - xy * xy; }
  bool is_folded() const { return radial <= 0 || xx <= 0 || determinant() <= 0; }
};

Bent bend(const std::array<double, 5>& distortion, double x, double y) {
  const auto [k1, k2, p1, p2, k3] = distortion;
  const double r2 = x * x + y * y;
  const double radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3));
  const double growth = 2 * (k1 + r2 * (2 * k2 + r2 * 3 * k3));
  return {.point = {x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                    y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)},
          .radial = radial,
          .xx = radial + growth * x * x + 2 * p1 * y + 6 * p2 * x,
          .xy = growth * x * y + 2 * (p1 * x + p2 * y),
          .yy = radial + growth * y * y + 2 * p2 * x + 6 * p1 * y};
}

}  // namespace

Camera Camera::with_field_of_view(Index width, Index height, double degrees) {
  const double focal =
      static_cast<double>(std::min(width, height)) / 2 / std::tan(degrees * std::numbers::pi / 360);
  return {
      width, height, focal, focal, static_cast<double>(width - 1) / 2, static_cast<double>(height - 1) / 2};
}

PicturePoint Camera::project(const Vec3& point) const {
  const PicturePoint bent = bend(distortion, point.x / point.z, point.y / point.z).point;
  return {fx * bent.x + cx, fy * bent.y + cy};
}

std::optional<Vec3> Camera::ray(const PicturePoint& pixel) const {
  // Newton's method, from the axis outward. Short steps keep it from leaping over a fold of the polynomial.
  constexpr int kMostSteps = 60;
  constexpr double kLongestStep = 0.25;
  constexpr double kTolerance = 1e-10;
  const PicturePoint wanted{(pixel.x - cx) / fx, (pixel.y - cy) / fy};
  Vec3 direction{0, 0, 1};
  Vec3 step;
  for (int i = 0; i < kMostSteps; ++i) {
    const Bent bent = bend(distortion, direction.x + step.x, direction.y + step.y);
    if (bent.is_folded()) {
      step = step / 2;
      continue;
    }
    direction += step;
    const double dx = wanted.x - bent.point.x;
    const double dy = wanted.y - bent.point.y;
    if (std::abs(dx) + std::abs(dy) < kTolerance) return direction;
    step = Vec3{bent.yy * dx - bent.xy * dy, bent.xx * dy - bent.xy * dx, 0} / bent.determinant();
    step = step * std::min(1.0, kLongestStep * std::sqrt(dot(direction, direction) / dot(step, step)));
  }
  return std::nullopt;
}

PicturePoint Camera::distort(const PicturePoint& ideal) const {
  return project({(ideal.x - cx) / fx, (ideal.y - cy) / fy, 1});
}

std::optional<PicturePoint> Camera::undistort(const PicturePoint& pixel) const {
  const std::optional<Vec3> direction = ray(pixel);
  if (!direction) return std::nullopt;
  return PicturePoint{fx * direction->x + cx, fy * direction->y + cy};
}

double Camera::widest_slope() const {
  constexpr int kSteps = 850;
  constexpr double kStep = std::numbers::pi / 1800;
  const std::array radial_only{distortion[0], distortion[1], 0.0, 0.0, distortion[4]};
  int steps = 0;
  while (steps < kSteps && !bend(radial_only, std::tan((steps + 1) * kStep), 0).is_folded()) ++steps;
  return std::tan(steps * kStep);
}

Camera Camera::resized(Index new_width, Index new_height) const {
  const double across = static_cast<double>(new_width) / static_cast<double>(width);
  const double down = static_cast<double>(new_height) / static_cast<double>(height);
  // It is the picture's edge that stays in place, half a pixel before the first centre.
  return {new_width, new_height, fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5,
          distortion};
}

Camera Camera::cropped(const PictureCrop& crop) const {
  return {crop.width, crop.height, fx, fy, cx - static_cast<double>(crop.x), cy - static_cast<double>(crop.y),
          distortion};
}

}  // namespace tubula
