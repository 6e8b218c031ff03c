#include "tubula/navigate/display/display.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/render/draw/lettering.hpp"

namespace tubula {
namespace {

constexpr Index kLongestPanelSide = 720;
/// The wall is smooth, so a small picture of it can be enlarged.
constexpr Index kVirtualSide = 256;
constexpr double kWidestDrawnSlope = 2.5;

constexpr Colour kRouteColour{70, 190, 255};
constexpr Colour kGoodColour{255, 255, 255};
constexpr Colour kLostColour{255, 40, 40};

Camera panel_of(const Camera& camera, Index shrink) {
  const Index width = camera.width / shrink;
  const Index height = camera.height / shrink;
  return camera.cropped({0, 0, width * shrink, height * shrink}).resized(width, height);
}

void stroke_ring(Canvas& canvas, PanelPoint centre, float radius, float thickness) {
  constexpr int kSides = 24;
  const auto corner = [&](int i) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(i) / kSides;
    return PanelPoint{centre.x + radius * std::cos(angle), centre.y + radius * std::sin(angle)};
  };
  for (int i = 0; i < kSides; ++i) canvas.stroke(corner(i), corner(i + 1), thickness);
}

}  // namespace

Display::Display(const Context& context, const Wall& wall, const Camera& camera)
    : context_(context),
      wall_(wall),
      shrink_(std::min(divide_up(std::max(camera.width, camera.height), kLongestPanelSide),
                       std::min(camera.width, camera.height))),
      panel_(panel_of(camera, shrink_)),
      widest_slope_(std::min(kWidestDrawnSlope, camera.widest_slope())) {
  std::vector<std::optional<Vec3>> rays;
  double reach = 0.01;
  for (Index y = 0; y < panel_.height; ++y) {
    for (Index x = 0; x < panel_.width; ++x) {
      auto& ray = rays.emplace_back(panel_.ray({static_cast<double>(x), static_cast<double>(y)}));
      if (ray && std::hypot(ray->x, ray->y) > widest_slope_) ray.reset();
      if (ray) reach = std::max({reach, std::abs(ray->x), std::abs(ray->y)});
    }
  }
  const double middle = (kVirtualSide - 1) / 2.0;
  const double focal = (middle - 1) / reach;
  pinhole_ = {kVirtualSide, kVirtualSide, focal, focal, middle, middle};
  for (const auto& ray : rays) {
    Source& source = sources_.emplace_back();
    if (!ray) continue;
    const Index x = std::lround(256 * (ray->x * focal + middle));
    const Index y = std::lround(256 * (ray->y * focal + middle));
    source = {static_cast<std::int32_t>(3 * (y / 256 * kVirtualSide + x / 256)),
              static_cast<std::uint8_t>(x % 256), static_cast<std::uint8_t>(y % 256)};
  }
}

Canvas Display::real_view(const Image& frame) const {
  if (frame.channels() == 3) return {frame, shrink_};
  Image colour(frame.geometry(), PixelType::uint8, 3);
  const auto* grey = frame.data<std::uint8_t>();
  auto* pixels = colour.data<std::uint8_t>();
  for (Index i = 0; i < frame.geometry().voxel_count(); ++i) std::fill_n(pixels + 3 * i, 3, grey[i]);
  return {colour, shrink_};
}

Canvas Display::virtual_view(const Pose& pose) const {
  const Image rendered = to_host(context_, wall_.view({&pose, 1}, pinhole_, {}).colour);
  const auto* colours = rendered.data<std::uint8_t>();
  Canvas canvas(panel_.width, panel_.height);
  Image picture = canvas.picture();
  auto* pixel = picture.data<std::uint8_t>();
  for (const Source& source : sources_) {
    for (int channel = 0; channel < 3 && source.offset >= 0; ++channel) {
      const auto along = [&](const std::uint8_t* row) {
        return row[0] * (256 - source.right) + row[3] * source.right;
      };
      const std::uint8_t* corner = colours + source.offset + channel;
      pixel[channel] = static_cast<std::uint8_t>(
          (along(corner) * (256 - source.down) + along(corner + 3 * kVirtualSide) * source.down) >> 16);
    }
    pixel += 3;
  }
  return canvas;
}

std::optional<PanelPoint> Display::place_of(const Pose& pose, const Vec3& point) const {
  const Vec3 seen = pose.to_camera(point - pose.position);
  if (seen.z < 0.5 || std::hypot(seen.x, seen.y) > widest_slope_ * seen.z) return std::nullopt;
  const PicturePoint pixel = panel_.project(seen);
  return PanelPoint{static_cast<float>(pixel.x), static_cast<float>(pixel.y)};
}

void Display::draw_route(Canvas& canvas, const Pose& pose, const Branch& route) const {
  // Closer than this, the line would sweep across the whole picture.
  constexpr double kNearest = 5;
  const float thickness = letter_height(canvas) / 3;
  std::optional<PanelPoint> before;
  for (const Vec3& point : route.points) {
    auto place = place_of(pose, point);
    if (place && (distance(point, pose.position) < kNearest || wall_.exit(pose.position, point)))
      place.reset();
    if (before && place) canvas.stroke(*before, *place, thickness, 0.8F);
    before = place;
  }
  canvas.ink(kRouteColour);
}

void Display::draw_target(Canvas& canvas, const Pose& pose, const Guide& guide) const {
  const float size = 1.3F * letter_height(canvas);
  for (const Vec3& point : guide.target.rim) {
    const auto place = place_of(pose, point);
    const double width = 1.5 * guide.target.point_spacing * panel_.fx / distance(point, pose.position);
    if (place) canvas.stroke(*place, *place, std::clamp(static_cast<float>(width), 1.5F, 4 * size), 0.4F);
  }
  // An arrow at the edge points to a target that is out of view.
  const auto width = static_cast<float>(canvas.width());
  const auto height = static_cast<float>(canvas.height());
  const auto centre = place_of(pose, guide.target.centre);
  if (!centre || centre->x < 0 || centre->y < 0 || centre->x > width || centre->y > height) {
    const Vec3f aside =
        normalized(pose.to_camera(guide.target.centre - pose.position) * Vec3{1, 1, 0}).as<float>();
    const float radius = std::min(width, height) / 2 - 2 * size;
    const PanelPoint tip{width / 2 + aside.x * radius, height / 2 + aside.y * radius};
    for (const float side : {-0.7F, 0.7F})
      canvas.stroke(tip,
                    {tip.x - size * (aside.x + side * aside.y), tip.y - size * (aside.y - side * aside.x)},
                    size / 3);
  }
  canvas.ink(kOutlineColour);

  const Vec3& puncture = guide.approach.puncture;
  const auto wall = wall_.exit(pose.position, puncture);
  const auto place = place_of(pose, puncture);
  if (place && (!wall || distance(*wall, puncture) < 2)) {
    stroke_ring(canvas, *place, size * 0.7F, size / 6);
    canvas.stroke(*place, *place, size / 4);
    canvas.ink(kLabelColour);
  }
  write_label(canvas, fmt::format("{:.0f} mm", distance(pose.position, guide.target.centre)),
              {size, 1.2F * size}, size, Align::left);
}

Image Display::draw(const Image& frame, const Pose& pose, double confidence, bool is_lost,
                    std::string_view bronchus, const Guide* guide) const {
  std::vector<Canvas> panels{real_view(frame), virtual_view(pose)};
  for (Canvas& panel : panels) {
    // Guidance from a pose that is not trusted would mislead.
    if (guide == nullptr || is_lost) break;
    draw_route(panel, pose, guide->approach.route);
    draw_target(panel, pose, *guide);
  }
  Canvas& view = panels.back();
  const auto right = static_cast<float>(view.width() - 1);
  const auto bottom = static_cast<float>(view.height() - 1);
  const float thickness = letter_height(view);
  view.stroke({0, bottom}, {is_lost ? right : right * static_cast<float>(confidence), bottom}, thickness);
  if (is_lost) {
    for (const float x : {0.0F, right}) view.stroke({x, 0}, {x, bottom}, thickness);
    view.stroke({0, 0}, {right, 0}, thickness);
  }
  view.ink(is_lost ? kLostColour : kGoodColour);
  write_label(view, bronchus, {right - thickness, bottom - 2 * thickness}, thickness, Align::right);
  return tiled(panels, 2).picture();
}

}  // namespace tubula
