#pragma once

#include <vector>
#include "tubula/navigate/tracker.hpp"

namespace tubula::tracking {

/// Motions added up to a path. Of a long video it keeps every second point, then every fourth, and so on.
class PathPlot {
 public:
  static constexpr int kWidth = 1200;
  static constexpr int kHeight = 720;

  struct Point {
    double time_s = 0;
    Vec3 position;  ///< In the first frame's axes.
    double advance_mm = 0;
    double roll_deg = 0;
    double confidence = 0;  ///< The lowest since the point before.
  };

  void add(double time_s, const Motion& motion);

  const Point& end() const { return end_; }

  /// An RGB picture: the path from above and from the side, and advance, roll and confidence over time.
  Image draw() const;

 private:
  Pose pose_;
  Point end_;
  std::vector<Point> points_;
  Index frames_ = 0;
  Index stride_ = 1;
  double lowest_confidence_ = 1;
};

/// The host frame that `tracker` took last, with the landmark and the strip's cells drawn in, above the two
/// strips that gave `motion`. The picture is RGB, and its size depends only on the frame's.
Image draw_overlay(const Tracker& tracker, const Image& frame, const Motion& motion);

}  // namespace tubula::tracking
