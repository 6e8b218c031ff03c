#include "tubula/render/reformat/finding_strip.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/edit/route.hpp"
#include "tubula/render/reformat/probe_backend.hpp"
#include "tubula/render/reformat/resample.hpp"

namespace tubula {
namespace {

/// Frames along a route, and the one beside its finding.
struct StraightRoute {
  double step;
  std::vector<RouteFrame> frames;
  Index beside = 0;

  StraightRoute(const FindingRoute& route, double frame_step) : step(frame_step) {
    // Radii only set how much kinks are rounded.
    Branch line{.points = route.line.points, .radii = route.line.radii};
    for (double& radius : line.radii) radius = radius > 0 ? radius : route.width / 8;
    frames = frames_along(line, step, route.is_flat);
    // A winding vessel may come back past the finding.
    const Index count = std::ssize(frames);
    beside = nearest(route.base, count / 4, count - 1 - count / 4);
    // Where the line comes closest, the finding lies square to it.
    for (Index before = -1; before != beside;)
      before = std::exchange(
          beside, nearest(route.target, std::max<Index>(beside - 1, 0), std::min(beside + 1, count - 1)));
    if (!route.is_sac || route.is_flat) return;
    const Vec3 offset = route.target - frames[beside].position;
    const double angle = std::atan2(dot(offset, frames[beside].down), dot(offset, frames[beside].across));
    for (RouteFrame& frame : frames) {
      frame.across = frame.across * std::cos(angle) + frame.down * std::sin(angle);
      frame.down = cross(frame.ahead, frame.across);
    }
  }

  double length() const { return static_cast<double>(frames.size() - 1) * step; }

  Index nearest(const Vec3& position, Index first, Index last) const {
    const auto miss = [&](const RouteFrame& frame) {
      return dot(frame.position - position, frame.position - position);
    };
    return std::ranges::min_element(frames.begin() + first, frames.begin() + last + 1, {}, miss) -
           frames.begin();
  }

  double along(const Vec3& position, Index frame) const {
    const double ahead = dot(position - frames[frame].position, frames[frame].ahead);
    return static_cast<double>(frame) * step + std::clamp(ahead, -step, step);
  }
};

/// Each plane row by row from its top, in index coordinates.
std::vector<Vec3f> strip_places(const Geometry& geometry, const StraightRoute& straight, Index rows,
                                Index planes) {
  const Index columns = std::ssize(straight.frames);
  std::vector<Vec3f> places(planes * rows * columns);
  for (Index column = 0; column < columns; ++column) {
    const RouteFrame& frame = straight.frames[column];
    const Vec3 middle = geometry.world_to_index(frame.position);
    for (Index plane = 0; plane < planes; ++plane) {
      const Vec3 up =
          geometry.world_to_index(frame.position + (plane == 0 ? frame.across : frame.down) * straight.step) -
          middle;
      for (Index row = 0; row < rows; ++row) {
        const Index above = rows / 2 - row;
        places[(plane * rows + row) * columns + column] =
            (middle + up * static_cast<double>(above)).as<float>();
      }
    }
  }
  return places;
}

/// One channel along a route, with a window between the vessel and what surrounds it, so that bone or air
/// nearby do not take the greys.
struct StripValues {
  Geometry grid;
  std::vector<float> values;
  float contrast = 0;
  Window window;

  /// `rows` is odd, so that one lies on the axis.
  StripValues(const Context& context, const Image& image, int channel, const FindingRoute& route,
              Index rows) {
    const StraightRoute straight(route, route.width / static_cast<double>(rows));
    const Index planes = route.is_flat ? 1 : 2;
    grid = {.size = {std::ssize(straight.frames), planes * rows, 1},
            .spacing = {straight.step, straight.step, 1},
            .units = image.geometry().units};
    values = probe_channel(context, image, channel, strip_places(image.geometry(), straight, rows, planes));
    fit_window(grid.size.x, rows);
  }

  void fit_window(Index columns, Index rows) {
    std::vector<float> axis;
    std::vector<float> around;
    Window range{INFINITY, -INFINITY};
    for (Index row = 0; row * columns < std::ssize(values); ++row) {
      const Index off_axis = std::abs(row % rows - rows / 2);
      for (Index column = 0; column < columns; ++column) {
        const float value = values[row * columns + column];
        if (std::isnan(value)) continue;
        range = {std::min(range.low, value), std::max(range.high, value)};
        if (off_axis == 0) axis.push_back(value);
        if (4 * off_axis > rows && column % 4 == 0) around.push_back(value);
      }
    }
    if (axis.empty()) return;
    const float ground = quantile(around, 0.5);
    // Part of the axis may lie beyond the vessel's end.
    const float bright = quantile(axis, 0.8);
    const float dark = quantile(axis, 0.2);
    const float vessel = bright - ground > ground - dark ? bright : dark;
    contrast = std::abs(vessel - ground);
    const float margin = std::max(contrast / 2, quantile(around, 0.75) - quantile(around, 0.25));
    window = {std::max(range.low, std::min(vessel, ground) - margin),
              std::min(range.high, std::max(vessel, ground) + margin)};
    if (window.high <= window.low) window = range;
    if (window.high <= window.low) window.low = window.high - 1;
  }
};

int clearest_channel(const Context& context, const Image& image, const FindingRoute& route) {
  if (image.channels() < 3) return 0;
  constexpr Index kRoughRows = 9;
  std::array<float, 3> contrasts{};
  for (int channel = 0; channel < 3; ++channel)
    contrasts[channel] = StripValues(context, image, channel, route, kRoughRows).contrast;
  return static_cast<int>(std::ranges::max_element(contrasts) - contrasts.begin());
}

}  // namespace

FindingView lay_out(const FindingRoute& route) {
  const StraightRoute straight(route, route.width / 16);
  const RouteFrame& beside = straight.frames[straight.beside];
  FindingView view{.length = straight.length(),
                   .width = route.width,
                   .along = straight.along(route.target, straight.beside),
                   .across = route.is_sac ? dot(route.target - beside.position, beside.across) : 0};
  const Branch& line = route.line;
  // Rounding shortens the route, so a point's frame comes up to that much earlier.
  const double lost = std::max(0.0, line.length() - straight.length());
  const auto frame_at = [&](double along) {
    return std::clamp<Index>(std::lround(along / straight.step), 0, std::ssize(straight.frames) - 1);
  };
  double travelled = 0;
  double along = 0;
  for (std::size_t i = 0; i < line.points.size(); ++i) {
    if (i > 0) travelled += distance(line.points[i - 1], line.points[i]);
    const Index frame = straight.nearest(line.points[i], frame_at(travelled - lost), frame_at(travelled));
    along = std::max(along, straight.along(line.points[i], frame));
    view.distances.push_back(static_cast<float>(along));
    view.diameters.push_back(static_cast<float>(2 * line.radii[i]));
  }
  view.length = std::max(view.length, along);
  if (std::ranges::any_of(line.max_diameters, [](double width) { return width > 0; })) {
    view.min_diameters.assign(line.min_diameters.begin(), line.min_diameters.end());
    view.max_diameters.assign(line.max_diameters.begin(), line.max_diameters.end());
  }
  return view;
}

Strip cut_strip(const Context& context, const Image& image, const FindingRoute& route) {
  // Finer than the voxels, within bounds.
  const auto rows =
      static_cast<Index>(std::clamp(1.5 * route.width / image.geometry().finest_spacing(), 24.0, 64.0)) | 1;
  const StripValues strip(context, image, clearest_channel(context, image, route), route, rows);
  const Index columns = strip.grid.size.x;
  Image picture(strip.grid, PixelType::uint8);
  const float gain = 255 / (strip.window.high - strip.window.low);
  auto* greys = picture.data<std::uint8_t>();
  for (Index i = 0; i < std::ssize(strip.values); ++i) {
    const float grey = (strip.values[i] - strip.window.low) * gain;
    // Beyond the image, black would look like the vessel's end or a dent in it.
    const auto hatching = [&] { return (i / columns + i % columns) % 4 == 0 ? 90.0F : 20.0F; };
    greys[i] =
        static_cast<std::uint8_t>(std::isnan(grey) ? hatching() : std::clamp(grey + 0.5F, 0.0F, 255.0F));
  }
  return {picture, strip.window};
}

std::vector<float> probe_channel([[maybe_unused]] const Context& context, const Image& image, int channel,
                                 const std::vector<Vec3f>& places) {
  ProbedVolume volume{channel_of(image), static_cast<int>(image.geometry().size.z)};
  volume.first_slice.first += channel * size_in_bytes(image.type());
#if TUBULA_HAS_CUDA
  if (image.device() == Device::cuda) return probe_cuda(context, volume, places);
#endif
  std::vector<float> values(places.size());
  std::ranges::transform(places, values.begin(), [&](const Vec3f& place) { return volume.at(place); });
  return values;
}

}  // namespace tubula
