#include "tubula/render/scene/viewpoint.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// Turns `from` toward `to`, and `to` with it.
void turn(Vec3& from, Vec3& to, double degrees) {
  const double cosine = std::cos(degrees * kDegree);
  const double sine = std::sin(degrees * kDegree);
  const Vec3 turned = from * cosine + to * sine;
  to = to * cosine - from * sine;
  from = turned;
}

double middle(Index pixels) {
  return static_cast<double>(pixels - 1) / 2;
}

}  // namespace

Lens Lens::orthographic(Index width, Index height, double pixel_size) {
  return {width, height, 1 / pixel_size, 1 / pixel_size, middle(width), middle(height), true};
}

Lens Lens::pinhole(Index width, Index height, double degrees) {
  const double focal = static_cast<double>(width) / 2 / std::tan(degrees * kDegree / 2);
  return {width, height, focal, focal, middle(width), middle(height), false};
}

Lens Lens::finer(Index factor) const {
  const auto scale = static_cast<double>(factor);
  const double shift = middle(factor);
  return {width * factor,     height * factor,    fx * scale, fy * scale,
          cx * scale + shift, cy * scale + shift, parallel};
}

Vec3 to_pixel(const Lens& lens, const Pose& pose, const Vec3& point) {
  const Vec3 offset = point - pose.position;
  const double depth = dot(offset, pose.ahead);
  const double divisor = lens.parallel ? 1 : depth;
  return {lens.fx * dot(offset, pose.right) / divisor + lens.cx,
          lens.fy * dot(offset, pose.down) / divisor + lens.cy, depth};
}

Pose seen_from(Side side, double azimuth, double elevation) {
  constexpr std::array kGazes{Vec3{0, 1, 0}, Vec3{0, -1, 0}, Vec3{-1, 0, 0},
                              Vec3{1, 0, 0}, Vec3{0, 0, -1}, Vec3{0, 0, 1}};
  Pose pose = looking_along({}, kGazes.at(static_cast<std::size_t>(side)));
  turn(pose.right, pose.ahead, azimuth);
  turn(pose.ahead, pose.down, elevation);
  return pose;
}

Pose looking_along(const Vec3& position, const Vec3& direction) {
  const Vec3 ahead = normalized(direction);
  const Vec3 down = std::abs(ahead.z) > std::numbers::sqrt2 / 2 ? Vec3{0, 1, 0} : Vec3{0, 0, -1};
  const Vec3 right = normalized(cross(down, ahead));
  return {position, right, cross(ahead, right), ahead};
}

std::string anatomical_letters(const Vec3& direction) {
  constexpr double kWellOff = 0.33;
  std::array axes{0, 1, 2};
  std::ranges::sort(axes, [&](int a, int b) { return std::abs(direction[a]) > std::abs(direction[b]); });
  std::string letters;
  for (const int axis : axes) {
    if (std::abs(direction[axis]) > kWellOff) letters += (direction[axis] > 0 ? "LPS" : "RAI")[axis];
  }
  return letters;
}

}  // namespace tubula
