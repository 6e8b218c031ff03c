#include "tubula/render/reformat/reformat.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/draw/lettering.hpp"
#include "tubula/render/reformat/resample.hpp"
#include "tubula/render/scene/survey.hpp"

namespace tubula {
namespace {

constexpr Index kPictureWidth = 1400;
constexpr Index kTallestStrip = 301;
constexpr Index kSectionSide = 171;
constexpr Index kSectionsPerRow = 8;
constexpr Index kRulerHeight = 44;
constexpr float kSideLetters = 11;

/// An image about to be cut along a route.
struct ReformatSource {
  const Context& context;
  const Branch& route;
  const ReformatOptions& options;
  Image floats;
  Survey survey;
  double width;

  const Geometry& geometry() const { return floats.geometry(); }
  bool is_flat() const { return geometry().dimension() == 2; }
  std::vector<float> sample(const std::vector<SampleRow>& rows, Index length, float outside) const {
    return sample_rows(context, floats, rows, length, outside);
  }
};

ReformatSource specimen_of(const Context& context, const Image& image, const Branch& route,
                           const ReformatOptions& options) {
  const Geometry& geometry = image.geometry();
  const auto is_within = [&](const Vec3& point) {
    const Vec3 index = geometry.world_to_index(point);
    const Vec3 room = geometry.size.as<double>() - index;
    return std::min({index.x, index.y, index.z}) >= -0.5 && std::min({room.x, room.y, room.z}) >= 0.5;
  };
  if (std::ranges::none_of(route.points, is_within))
    throw input_error("the path lies outside the image; give the graph that was made from this image");
  Image floats = to_float(context, image);
  const Survey found = survey(context, image, floats);
  if (found.is_mask) floats = to_float(context, to_mask(context, floats));
  const double width = std::max(6 * std::ranges::max(route.radii), 16 * geometry.finest_spacing());
  return {context, route, options, floats, found, options.width.value_or(width)};
}

std::vector<RouteFrame> turned_frames(const ReformatSource& source, double step) {
  std::vector<RouteFrame> frames = frames_along(source.route, step, source.is_flat());
  const double angle = source.options.angle * std::numbers::pi / 180;
  for (RouteFrame& frame : frames) {
    frame.across = frame.across * std::cos(angle) + frame.down * std::sin(angle);
    frame.down = cross(frame.ahead, frame.across);
  }
  return frames;
}

/// How many pixels one of them lies from the middle, in a cross-section of odd width and height.
double off_centre(Index pixel, Index width, Index count) {
  const Index x = pixel % width - width / 2;
  const Index y = pixel / width - count / width / 2;
  return std::sqrt(static_cast<double>(x * x + y * y));
}

/// Keeps the piece above 0.5 that is nearest the middle, within `reach` pixels, as 1 on 0.
void keep_own_lumen(std::span<float> values, Index width, double reach) {
  const Index count = std::ssize(values);
  std::vector<Index> open;
  for (Index pixel = 0; pixel < count; ++pixel) {
    values[pixel] = values[pixel] > 0.5F ? -1 : 0;
    if (values[pixel] == 0 || off_centre(pixel, width, count) > reach) continue;
    reach = off_centre(pixel, width, count);
    open = {pixel};
  }
  while (!open.empty()) {
    const Index pixel = open.back();
    open.pop_back();
    if (pixel < 0 || pixel >= count || values[pixel] >= 0) continue;
    values[pixel] = 1;
    open.insert(open.end(), {pixel - width, pixel + width});
    if (pixel % width > 0) open.push_back(pixel - 1);
    if (pixel % width < width - 1) open.push_back(pixel + 1);
  }
  std::ranges::replace(values, -1.0F, 0.0F);
}

/// A cross-section as 1 in its own lumen and 0 elsewhere, cut halfway between the grey values of its middle
/// and its surroundings. Empty if that runs out to more than two and a half radii.
std::vector<float> lumen_of(const ReformatSource& source, std::span<const float> values, double radius,
                            double pixel) {
  const auto from_middle = [&](Index i) { return off_centre(i, kSectionSide, std::ssize(values)) * pixel; };
  const double blur = 1.5 * source.geometry().coarsest_spacing();
  std::vector<float> middle;
  std::vector<float> around;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (from_middle(i) <= radius / 2) middle.push_back(values[i]);
    if (from_middle(i) > radius + blur && from_middle(i) < 1.5 * radius + 2 * blur)
      around.push_back(values[i]);
  }
  const float inner = source.survey.is_mask ? 1 : quantile(middle, 0.5);
  const float outer = source.survey.is_mask ? 0 : quantile(around, 0.5);
  if ((around.empty() && !source.survey.is_mask) || inner == outer) return {};
  std::vector<float> lumen(values.begin(), values.end());
  for (float& value : lumen) value = (value - outer) / (inner - outer);
  keep_own_lumen(lumen, kSectionSide, radius / pixel);
  const double limit = std::min(2.5 * radius + blur, source.width / 2 - pixel);
  for (Index i = 0; i < std::ssize(lumen); ++i) {
    if (lumen[i] != 0 && from_middle(i) > limit) return {};
  }
  return std::ranges::max(lumen) > 0 ? lumen : std::vector<float>();
}

/// Evenly spaced cross-sections. If there is a window, each is drawn too.
std::vector<CrossSection> cut_sections(const ReformatSource& source, const std::vector<RouteFrame>& frames,
                                       double step, std::optional<Window> window,
                                       std::vector<Canvas>& panels) {
  const double pixel = source.width / kSectionSide;
  const Index count = source.options.sections;
  std::vector<CrossSection> sections;
  std::vector<SampleRow> rows;
  for (Index i = 0; i < count; ++i) {
    const Index place = (2 * i + 1) * std::ssize(frames) / (2 * count);
    const RouteFrame& frame = frames[place];
    sections.push_back({static_cast<double>(place) * step, frame});
    add_plane(rows, frame.position, frame.across * pixel, frame.down * pixel, kSectionSide, kSectionSide);
  }
  if (source.is_flat()) return sections;
  std::vector<float> all = source.sample(rows, kSectionSide, source.survey.slices.low);
  for (Index i = 0; i < count; ++i) {
    const auto values = std::span(all).subspan(i * kSectionSide * kSectionSide, kSectionSide * kSectionSide);
    if (source.survey.is_mask) keep_own_lumen(values, kSectionSide, sections[i].frame.radius / pixel);
    const std::vector<float> lumen = lumen_of(source, values, sections[i].frame.radius, pixel);
    if (!lumen.empty())
      sections[i].area = static_cast<double>(std::ranges::count(lumen, 1.0F)) * pixel * pixel;
    if (!window) continue;
    Canvas& panel = panels.emplace_back(kSectionSide, kSectionSide);
    panel.show(values, *window);
    if (!lumen.empty()) panel.outline(lumen, 0.5, 1.3F);
    panel.ink(kOutlineColour);
    write_label(panel, fmt::format("{:.1f} {}", sections[i].along, name(source.geometry().units)),
                {5, kSideLetters}, kSideLetters, Align::left);
  }
  return sections;
}

/// A vessel in a 2D picture may be faint beside the rest of it, so its window comes from along the route.
Window window_for(const ReformatSource& source, const std::vector<RouteFrame>& frames) {
  if (source.options.window) return *source.options.window;
  if (source.survey.is_mask) return {0, 1};
  if (!source.is_flat()) return source.survey.slices;
  std::vector<SampleRow> rows;
  for (const RouteFrame& frame : frames)
    add_plane(rows, frame.position, frame.across * frame.radius, {}, 5, 1);
  const std::vector<float> values = source.sample(rows, 5, source.survey.slices.low);
  const float low = quantile(values, 0.03);
  const float high = quantile(values, 0.97);
  const float margin = (high - low) / 8;
  return margin > 0 ? Window{low - margin, high + margin} : source.survey.slices;
}

/// The curved plane through the route, which runs to the right, and one axis of its frames, which is up.
Canvas draw_strip(const ReformatSource& source, const std::vector<RouteFrame>& frames, double pixel,
                  Vec3 RouteFrame::*axis, Window window) {
  const Index height = std::lround(source.width / pixel) | 1;
  std::vector<SampleRow> rows;
  for (const RouteFrame& frame : frames) add_plane(rows, frame.position, frame.*axis * -pixel, {}, height, 1);
  const std::vector<float> columns = source.sample(rows, height, window.low);
  std::vector<float> values(columns.size());
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i % height * std::ssize(frames) + i / height] = columns[i];
  Canvas strip(std::ssize(frames), height);
  strip.show(values, window);
  return strip;
}

/// Distances along the route, and a mark for each cross-section.
Canvas draw_ruler(Index left, double length, double pixel, Units units,
                  const std::vector<CrossSection>& sections) {
  Canvas ruler(kPictureWidth, kRulerHeight);
  const auto x_of = [&](double along) {
    return static_cast<float>(static_cast<double>(left) + along / pixel);
  };
  const double tick = round_length(40 * pixel);
  for (int i = 0; i * tick <= length; ++i) {
    const float x = x_of(i * tick);
    ruler.stroke({x, 2}, {x, i % 5 == 0 ? 13.0F : 7.0F}, 1);
    ruler.ink(kLabelColour);
    if (i % 5 != 0 || x > kPictureWidth - 3 * kSideLetters) continue;
    write_label(ruler, i == 0 ? fmt::format("0 {}", name(units)) : fmt::format("{:.10g}", i * tick),
                {x + (i == 0 ? 2 : 0), 25}, kSideLetters, i == 0 ? Align::left : Align::centre);
  }
  for (const CrossSection& section : sections)
    ruler.stroke({x_of(section.along), 3}, {x_of(section.along), 9}, 4);
  ruler.ink(kOutlineColour);
  return ruler;
}

}  // namespace

Reformation straighten(const Context& context, const Image& image, const Branch& route,
                       const ReformatOptions& options) {
  constexpr double kMostVoxels = 1 << 29;
  const ReformatSource source = specimen_of(context, image, route, options);
  const double step = image.geometry().finest_spacing();
  if (std::pow(source.width / step + 2, image.geometry().dimension() - 1) * (route.length() / step + 1) >
      kMostVoxels)
    throw resource_error(
        "the straightened image would take over 2 GiB; give a smaller <width> or a shorter path");
  const std::vector<RouteFrame> frames = turned_frames(source, step);
  const Index width = std::lround(source.width / step) | 1;
  const Index height = source.is_flat() ? 1 : width;
  std::vector<SampleRow> rows;
  for (const RouteFrame& frame : frames)
    add_plane(rows, frame.position, frame.across * step, frame.down * step, width, height);
  std::vector<float> values = source.sample(rows, width, source.survey.slices.low);
  if (source.survey.is_mask) {
    parallel_for(context, std::ssize(frames), 1, [&](Index slice, Index) {
      const auto section = std::span(values).subspan(slice * width * height, width * height);
      keep_own_lumen(section, width, frames[slice].radius / step + 1);
    });
  }

  const double corner = -step * static_cast<double>(width - 1) / 2;
  Image straight({.size = source.is_flat() ? Index3{width, std::ssize(frames), 1}
                                           : Index3{width, width, std::ssize(frames)},
                  .spacing = {step, step, source.is_flat() ? 1 : step},
                  .origin = {corner, source.is_flat() ? 0 : corner, 0},
                  .units = image.geometry().units},
                 PixelType::float32);
  std::ranges::copy(values, straight.data<float>());
  std::vector<Canvas> none;
  return {straight, source.width, cut_sections(source, frames, step, std::nullopt, none)};
}

Reformation draw_reformation(const Context& context, const Image& image, const Branch& route,
                             const ReformatOptions& options) {
  const ReformatSource source = specimen_of(context, image, route, options);
  if (source.width > route.length() * 100 && options.width)
    throw usage_error(
        "the picture would be over 100 times as wide as the path is long; give a smaller <width>");
  const double pixel = std::max(route.length() / (kPictureWidth - 1), source.width / kTallestStrip);
  const std::vector<RouteFrame> frames = turned_frames(source, pixel);
  const Window window = window_for(source, frames);
  std::vector<Canvas> panels;
  const std::vector<CrossSection> sections = cut_sections(source, frames, pixel, window, panels);

  std::vector strips{draw_strip(source, frames, pixel, &RouteFrame::across, window)};
  if (!source.is_flat()) strips.push_back(draw_strip(source, frames, pixel, &RouteFrame::down, window));
  const Canvas planes = tiled(strips, 1);
  const Canvas cuts =
      panels.empty() ? Canvas(1, 1) : tiled(panels, std::min(kSectionsPerRow, std::ssize(panels)));
  const Index left = std::max<Index>(0, kPictureWidth - planes.width()) / 2;
  Canvas picture(kPictureWidth, planes.height() + kRulerHeight + cuts.height());
  picture.paste(planes, left, 0);
  picture.paste(draw_ruler(left, static_cast<double>(frames.size() - 1) * pixel, pixel,
                           image.geometry().units, panels.empty() ? std::vector<CrossSection>() : sections),
                0, planes.height());
  picture.paste(cuts, (kPictureWidth - cuts.width()) / 2, planes.height() + kRulerHeight);
  return {picture.picture(), source.width, sections};
}

}  // namespace tubula
