#include "tubula/navigate/track/view.hpp"

#include <algorithm>
#include <cmath>

namespace tubula::tracking {
namespace {

/// A pinhole picture that reached further out would spend its pixels on the rim.
constexpr double kSteepestSlope = 1.4;
constexpr double kMostOblong = 1.25;

/// The slopes, along one axis of the picture, that the frame covers.
struct Span {
  double low = 0;
  double high = 0;

  double half() const { return (high - low) / 2; }
  double middle() const { return (high + low) / 2; }
};

Span span_of(const Camera& camera, int axis, double widest) {
  const auto slope_at = [&](double pixel, double side) {
    const auto ray = camera.ray(axis == 0 ? PicturePoint{pixel, camera.cy} : PicturePoint{camera.cx, pixel});
    return std::clamp(ray ? (*ray)[axis] : side * widest, -widest, widest);
  };
  return {slope_at(0, -1), slope_at(static_cast<double>(axis == 0 ? camera.width : camera.height) - 1, 1)};
}

}  // namespace

ViewPlan plan_view(const Camera& camera) {
  const double widest = camera.widest_slope();
  const Span across = span_of(camera, 0, std::min(widest, kSteepestSlope));
  const Span down = span_of(camera, 1, std::min(widest, kSteepestSlope));
  ViewPlan plan{.reach = std::max(1e-3, std::min(across.half(), down.half()))};
  const double half = std::clamp(std::max(across.half(), down.half()), plan.reach, kMostOblong * plan.reach);
  const double focal = kViewSize / 2.0 / half;
  const double middle = (kViewSize - 1) / 2.0;
  plan.camera = {
      kViewSize, kViewSize, focal, focal, middle - focal * across.middle(), middle - focal * down.middle()};

  const double most_block = static_cast<double>(std::min(camera.width, camera.height)) / 16;
  plan.block = static_cast<int>(std::clamp(std::min(camera.fx, camera.fy) / focal + 0.35, 1.0, most_block));
  plan.columns = static_cast<int>(camera.width / plan.block);
  plan.rows = static_cast<int>(camera.height / plan.block);

  // The outermost pixels stay masked, so that a filter which runs past a row's end does no harm.
  plan.table.assign(kViewPixels, -1);
  plan.table.resize(2 * kViewPixels, 0);
  for (int y = 1; y < kViewSize - 1; ++y) {
    for (int x = 1; x < kViewSize - 1; ++x) {
      const Vec3 ray{(x - plan.camera.cx) / focal, (y - plan.camera.cy) / focal, 1};
      const PicturePoint pixel = camera.project(ray);
      const auto column = static_cast<float>((pixel.x + 0.5) / plan.block - 0.5);
      const auto row = static_cast<float>((pixel.y + 0.5) / plan.block - 0.5);
      const bool inside = column >= 0 && column < static_cast<float>(plan.columns - 1) && row >= 0 &&
                          row < static_cast<float>(plan.rows - 1);
      if (!inside || ray.x * ray.x + ray.y * ray.y > widest * widest) continue;
      plan.table[y * kViewSize + x] = column;
      plan.table[kViewPixels + y * kViewSize + x] = row;
    }
  }
  return plan;
}

}  // namespace tubula::tracking
