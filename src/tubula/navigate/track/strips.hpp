#pragma once

// A strip is the view unrolled about a direction near the landmark, in Mercator's projection: columns go
// round, and rows go ahead. Near the camera a row is a step in depth along the wall, and toward the landmark
// the strip becomes a polar one. Its samples are square everywhere. Each holds the smoothed log luminance
// less its local mean, which removes the light's fall-off, or 0 where it is masked.

#include <array>
#include <numbers>
#include <vector>

#include "tubula/navigate/track/ego_model.hpp"
#include "tubula/navigate/track/view.hpp"

namespace tubula::tracking {

/// The local mean is that of a square which reaches so far each way.
inline constexpr int kMeanReach = 3;
/// A strip is stored with so many rows of zeros above and below, and columns that wrap round on each side.
inline constexpr int kMargin = 16;
inline constexpr int kCellColumns = 16;

/// A strip's size, and the cells that are each sought in the other frame's strip.
struct StripShape {
  int columns;
  int rows;
  int cell_rows;
  int reach;  ///< The largest shift that is tried, each way.

  constexpr int sectors() const { return columns / kCellColumns; }
  constexpr int cells() const { return sectors() * (rows / cell_rows); }
  constexpr int stride() const { return columns + 2 * kMargin; }
  constexpr int stored_size() const { return stride() * (rows + 2 * kMargin); }
  constexpr int offset(int column, int row) const { return (row + kMargin) * stride() + column + kMargin; }
  constexpr int shifts() const { return 2 * reach + 1; }
  /// A sample's side: an angle round the strip, in radians.
  constexpr float pitch() const { return 2 * std::numbers::pi_v<float> / static_cast<float>(columns); }
};

inline constexpr StripShape kCoarseStrip{.columns = 128, .rows = 40, .cell_rows = 10, .reach = 7};
inline constexpr StripShape kFineStrip{.columns = 256, .rows = 80, .cell_rows = 16, .reach = 3};

/// The angle of a row from the strip's pole, and the level of the pyramid that suits its samples.
struct StripRow {
  float sine;
  float cosine;
  int level;
};

/// Where a strip's samples lie, for one camera.
struct StripPlan {
  StripShape shape;
  double first_row = 0;  ///< Mercator's coordinate at the edge before the first row.
  double focal = 0;      ///< The view's.
  /// From row -kMeanReach on.
  std::vector<StripRow> rows;
  /// The cosines of the columns' angles, then their sines.
  std::vector<float> columns;

  StripPlan(const StripShape& strip_shape, const ViewPlan& view);

  /// The unit ray of a place in the strip, in the strip's axes.
  Vec3f ray(float column, float row) const;
};

/// The work of unrolling the previous view, and the current one where `model` expects the same wall, and of
/// correlating the two. All pointers are on the device.
struct Unrolling {
  StripShape shape;
  const StripRow* rows = nullptr;
  const float* columns = nullptr;
  float focal = 0;  ///< Of the view, as are the next two.
  float centre_x = 0;
  float centre_y = 0;
  Axes pole;
  StepModel model;
  const float* previous_pyramid = nullptr;
  const float* current_pyramid = nullptr;
  float* previous_strip = nullptr;
  float* current_strip = nullptr;
  bool has_previous = false;  ///< Whether `previous_strip` is filled already.
  int first_peak = 0;         ///< Where the cells' peaks go among the back end's.
};

inline constexpr int kMostPeaks = kCoarseStrip.cells() + kFineStrip.cells();

/// A cell's correlation at one shift, over the samples that both strips have.
struct Correlation {
  float score = 0;
  float samples = 0;
  float variance = 0;  ///< Of the fainter strip.
};

/// A cell's best whole shift, and the scores at the 3x3 shifts around it.
struct Peak {
  int column = 0;
  int row = 0;
  float samples = 0;  ///< At the best shift, as is the next.
  float variance = 0;
  float scores[9] = {};
};

/// One point of the wall in two frames.
struct Match {
  Vec3f previous;  ///< Unit rays, each in its camera's axes.
  Vec3f current;
  Vec3f round;  ///< Unit directions across `previous`, along the strip's row and column.
  Vec3f ahead;
  std::array<float, 3> precision;  ///< The inverse covariance in those two directions: 11, 12 and 22.
  float side = 0;                  ///< Of a sample of the fine strip there, in radians.
  float quality = 0;               ///< 0 where chance could explain the correlation, and up to 1.
};

/// The contrast that the two frames have in common, over the unmasked cells.
struct Detail {
  float median = 0;
  float high = 0;  ///< The upper quartile.
};

/// The matches of one strip's cells.
struct Matches {
  std::vector<Match> found;
  Detail detail;
};

/// Refines the peaks to a fraction of a sample, and turns them into rays. `least_error` is in samples.
Matches matches_of(const StripPlan& plan, const Unrolling& work, const Peak* peaks, float least_error);

}  // namespace tubula::tracking
