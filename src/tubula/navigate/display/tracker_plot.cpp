#include "tubula/navigate/display/tracker_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/render/draw/lettering.hpp"

namespace tubula::tracking {
namespace {

using Point = PathPlot::Point;

constexpr std::size_t kMostPlotted = 2048;
constexpr float kLetters = 11;
constexpr Colour kGridColour{55, 55, 60};
constexpr Colour kSureColour{90, 200, 255};
constexpr Colour kDoubtfulStepColour{255, 90, 70};

/// What a chart shows along one of its sides.
struct Scale {
  const char* title;
  double (*value)(const Point&);
  float first;  ///< The pixels at which `low` and `high` lie.
  float last;
  double low = 0;
  double high = 1;

  /// Takes in zero, one and all the points.
  Scale around(const std::vector<Point>& points) const {
    Scale wider = *this;
    for (const Point& point : points) {
      wider.low = std::min(wider.low, value(point));
      wider.high = std::max(wider.high, value(point));
    }
    return wider;
  }

  double per_pixel() const { return (high - low) / std::abs(last - first); }

  void zoom_out_to(double length_per_pixel) {
    const double margin = (length_per_pixel * std::abs(last - first) - (high - low)) / 2;
    low -= margin;
    high += margin;
  }

  float pixel(double at) const {
    return first + (last - first) * static_cast<float>((at - low) / (high - low));
  }

  std::vector<double> ticks() const {
    const double step = round_length(80 * per_pixel());
    std::vector<double> values;
    for (auto i = std::llround(std::ceil(low / step)); static_cast<double>(i) * step <= high; ++i)
      values.push_back(static_cast<double>(i) * step);
    return values;
  }
};

void draw_chart(Canvas& canvas, const std::vector<Point>& points, const Scale& across, const Scale& up) {
  for (const double tick : across.ticks())
    canvas.stroke({across.pixel(tick), up.first}, {across.pixel(tick), up.last}, 1);
  for (const double tick : up.ticks())
    canvas.stroke({across.first, up.pixel(tick)}, {across.last, up.pixel(tick)}, 1);
  canvas.ink(kGridColour);

  const float top = std::min(up.first, up.last);
  const float bottom = std::max(up.first, up.last);
  for (const double tick : across.ticks())
    write_label(canvas, fmt::format("{:g}", tick), {across.pixel(tick), bottom + 14}, kLetters,
                Align::centre);
  for (const double tick : up.ticks())
    write_label(canvas, fmt::format("{:g}", tick), {across.first - 8, up.pixel(tick)}, kLetters,
                Align::right);
  write_label(canvas, across.title, {across.last, bottom + 34}, kLetters, Align::right);
  write_label(canvas, up.title, {across.first, top - 16}, kLetters, Align::left);

  const auto place = [&](const Point& point) {
    return PanelPoint{across.pixel(across.value(point)), up.pixel(up.value(point))};
  };
  for (const bool doubtful : {false, true}) {
    for (std::size_t i = 1; i < points.size(); ++i) {
      if ((points[i].confidence < 0.5) == doubtful) canvas.stroke(place(points[i - 1]), place(points[i]), 2);
    }
    canvas.ink(doubtful ? kDoubtfulStepColour : kSureColour);
  }
}

}  // namespace

void PathPlot::add(double time_s, const Motion& motion) {
  pose_ = pose_.moved(motion.shift_mm, motion.turn_deg * (std::numbers::pi / 180));
  if (frames_ > 0 && !motion.repeated) lowest_confidence_ = std::min(lowest_confidence_, motion.confidence);
  end_ = {time_s, pose_.position, end_.advance_mm + motion.shift_mm.z, end_.roll_deg + motion.turn_deg.z,
          lowest_confidence_};
  if (frames_++ % stride_ != 0) return;
  points_.push_back(end_);
  lowest_confidence_ = 1;
  if (points_.size() <= kMostPlotted) return;
  for (std::size_t i = 1; 2 * i < points_.size(); ++i) {
    const double lower = std::min(points_[2 * i - 1].confidence, points_[2 * i].confidence);
    points_[i] = points_[2 * i];
    points_[i].confidence = lower;
  }
  points_.resize(kMostPlotted / 2 + 1);
  stride_ *= 2;
}

Image PathPlot::draw() const {
  std::vector<Point> points = points_;
  points.push_back(end_);
  Canvas canvas(kWidth, kHeight);

  // The path's charts share one scale, so that its bends are true.
  Scale ahead = Scale{"ahead mm", [](const Point& p) { return p.position.z; }, 70, 550}.around(points);
  Scale right =
      Scale{"from above   right mm", [](const Point& p) { return p.position.x; }, 40, 310}.around(points);
  Scale down =
      Scale{"from the side   down mm", [](const Point& p) { return p.position.y; }, 400, 670}.around(points);
  const double per_pixel = 1.05 * std::max({ahead.per_pixel(), right.per_pixel(), down.per_pixel()});
  for (Scale* scale : {&ahead, &right, &down}) scale->zoom_out_to(per_pixel);
  draw_chart(canvas, points, ahead, right);
  draw_chart(canvas, points, ahead, down);

  const Scale time = Scale{"seconds", [](const Point& p) { return p.time_s; }, 650, 1170}.around(points);
  for (const Scale& scale : {Scale{"advance mm", [](const Point& p) { return p.advance_mm; }, 220, 40},
                             Scale{"roll degrees", [](const Point& p) { return p.roll_deg; }, 470, 290},
                             Scale{"confidence", [](const Point& p) { return p.confidence; }, 670, 540}})
    draw_chart(canvas, points, time, scale.around(points));
  return canvas.picture();
}

}  // namespace tubula::tracking
