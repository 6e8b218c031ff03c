#include "tubula/navigate/display/tracker_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tubula/navigate/track/state.hpp"
#include "tubula/render/draw/lettering.hpp"

namespace tubula::tracking {
namespace {

constexpr Index kCaptionHeight = 24;
constexpr Index kGap = 4;
constexpr Colour kCellColour{90, 200, 255};
constexpr Colour kUncertainColour{255, 90, 70};

Canvas canvas_of(const Image& frame) {
  if (frame.channels() == 3) return {frame, 1};
  const Index3 size = frame.geometry().size;
  const auto* pixels = frame.data<std::uint8_t>();
  Canvas canvas(size.x, size.y);
  canvas.show(std::vector<float>(pixels, pixels + size.x * size.y), {0, 255});
  return canvas;
}

void draw_cells(Canvas& canvas, const Tracker::State& state, const Colour& colour) {
  constexpr int kStep = 4;
  const StripShape& shape = state.fine.plan.shape;
  const Axes& pole = state.fine.pass->pole;
  const double widest = state.camera.widest_slope();
  const auto place = [&](int column, int row) -> std::optional<PanelPoint> {
    const Vec3f local =
        state.fine.plan.ray(static_cast<float>(column) - 0.5F, static_cast<float>(row) - 0.5F);
    const Vec3f ray = pole.right * local.x + pole.down * local.y + pole.ahead * local.z;
    if (std::hypot(ray.x, ray.y) >= widest * ray.z) return std::nullopt;
    const PicturePoint pixel = state.camera.project(ray.as<double>());
    return PanelPoint{static_cast<float>(pixel.x), static_cast<float>(pixel.y)};
  };
  const auto join = [&](const std::optional<PanelPoint>& from, const std::optional<PanelPoint>& to) {
    if (from && to) canvas.stroke(*from, *to, 1, 0.45F);
  };
  for (int row = 0; row <= shape.rows; row += kStep) {
    for (int column = 0; column < shape.columns; column += kStep) {
      if (row % shape.cell_rows == 0) join(place(column, row), place(column + kStep, row));
      if (column % kCellColumns == 0 && row < shape.rows)
        join(place(column, row), place(column, row + kStep));
    }
  }
  canvas.ink(colour);
}

/// A plus sign for a flare, and a cross for a lumen.
void draw_landmark(Canvas& canvas, const Motion& motion) {
  if (motion.landmark == Landmark::none) return;
  const PanelPoint at{static_cast<float>(motion.flare_px.x), static_cast<float>(motion.flare_px.y)};
  const float size = letter_height(canvas);
  const PanelPoint arm =
      motion.landmark == Landmark::flare ? PanelPoint{size, 0} : PanelPoint{0.7F * size, 0.7F * size};
  canvas.stroke({at.x - arm.x, at.y - arm.y}, {at.x + arm.x, at.y + arm.y}, 2);
  canvas.stroke({at.x + arm.y, at.y - arm.x}, {at.x - arm.y, at.y + arm.x}, 2);
  canvas.ink(kOutlineColour);
}

/// With the near wall at the bottom.
void show_strip(Canvas& canvas, const std::vector<float>& strip, float contrast) {
  std::vector<float> values;
  values.reserve(canvas.width() * canvas.height());
  for (Index y = canvas.height() - 1; y >= 0; --y) {
    for (Index x = 0; x < canvas.width(); ++x) {
      const float value = strip[kFineStrip.offset(x * kFineStrip.columns / canvas.width(),
                                                  y * kFineStrip.rows / canvas.height())];
      values.push_back(value == 0 ? -contrast : value);
    }
  }
  canvas.show(values, {-contrast, contrast});
}

}  // namespace

Image draw_overlay(const Tracker& tracker, const Image& frame, const Motion& motion) {
  const Tracker::State& state = tracker.state();
  Canvas picture = canvas_of(frame);
  if (state.fine.pass) draw_cells(picture, state, motion.confidence < 0.5 ? kUncertainColour : kCellColour);
  draw_landmark(picture, motion);

  Canvas strip(picture.width(), picture.width() * kFineStrip.rows / kFineStrip.columns);
  Canvas whole(picture.width(), picture.height() + kCaptionHeight + 2 * strip.height() + kGap);
  whole.paste(picture, 0, 0);
  if (!state.fine.pass) return whole.picture();

  const float contrast = std::max(0.02F, 4 * state.estimator.usual_detail());
  Index top = picture.height() + kCaptionHeight;
  for (const Buffer<float>* values : {&state.fine.previous, &state.fine.current}) {
    show_strip(strip, values->to_vector(state.context), contrast);
    whole.paste(strip, 0, top);
    top += strip.height() + kGap;
  }
  write_label(whole,
              fmt::format("advance {:.2f} mm   roll {:.1f} deg   confidence {:.2f}", motion.shift_mm.z,
                          motion.turn_deg.z, motion.confidence),
              {6, static_cast<float>(picture.height()) + kCaptionHeight / 2.0F},
              std::min(11.0F, static_cast<float>(picture.width()) / 42), Align::left);
  return whole.picture();
}

}  // namespace tubula::tracking
