#include "tubula/navigate/track/strips.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tubula/core/statistics.hpp"
#include "tubula/navigate/track/ego_model_lanes.hpp"

namespace tubula::tracking {
namespace {

constexpr struct StripParameters {
  double overshoot = 1.15;           ///< Past the frame's nearer edges, to use some of its corners.
  float min_contrast_log2 = 0.002F;  ///< Fainter patterns are the steps of 8-bit shading.
  float min_overlap = 0.3F;          ///< The share of a cell that both frames must show.
  float chance_deviations = 2.6F;    ///< The best of many random correlations reaches this.
} kStrip;

namespace ego = scalar::ego;

ego::Ray ray_of(const Vec3f& a) {
  return {a.x, a.y, a.z};
}
Vec3f vector_of(const ego::Ray& a) {
  return {a.x, a.y, a.z};
}

/// The top of the paraboloid through a peak's scores.
struct SubpixelPeak {
  float column;
  float row;
  float score;
  float xx;  ///< The downward curvatures.
  float xy;
  float yy;
};

std::optional<SubpixelPeak> refine_peak(const Peak& peak, int reach) {
  const float* s = peak.scores;
  if (std::max(std::abs(peak.column), std::abs(peak.row)) == reach || s[4] <= 0) return std::nullopt;
  const float xx = std::max(2 * s[4] - s[3] - s[5], 0.0F);
  const float yy = std::max(2 * s[4] - s[1] - s[7], 0.0F);
  // Differences over two samples understate a sharp peak's slopes and skew. These factors are exact for a
  // wave, so that a slanting cartilage ring says nothing about motion along itself.
  const float gain_x = 1 / std::sqrt(1 - std::min(xx / s[4], 2.0F) / 4);
  const float gain_y = 1 / std::sqrt(1 - std::min(yy / s[4], 2.0F) / 4);
  const float most_skew = 0.999F * std::sqrt(xx * yy);
  const float xy = std::clamp(gain_x * gain_y * (s[2] + s[6] - s[0] - s[8]) / 4, -most_skew, most_skew);
  const float slope_x = gain_x * (s[5] - s[3]) / 2;
  const float slope_y = gain_y * (s[7] - s[1]) / 2;
  // Along a ridge there is no top, and this keeps the step short.
  const float damping = 0.002F * (xx + yy) + 1e-4F;
  const float determinant = (xx + damping) * (yy + damping) - xy * xy;
  const float x = std::clamp(((yy + damping) * slope_x - xy * slope_y) / determinant, -1.0F, 1.0F);
  const float y = std::clamp(((xx + damping) * slope_y - xy * slope_x) / determinant, -1.0F, 1.0F);
  return SubpixelPeak{static_cast<float>(peak.column) + x,
                      static_cast<float>(peak.row) + y,
                      std::min(s[4] + (slope_x * x + slope_y * y) / 2, 1.0F),
                      xx,
                      xy,
                      yy};
}

/// The inverse covariance of a vertex's place, in samples, when so many independent ones went into it.
std::array<float, 3> precision_of(const SubpixelPeak& vertex, float independent, float least_error) {
  // Noise alone makes a small sharp peak anywhere, which must not pass for a measurement along a ridge.
  const float noise = 2 * (1 - vertex.score) / std::sqrt(independent);
  const float gain = independent * vertex.score / (2 * (1.005F - vertex.score));
  const float middle = (vertex.xx + vertex.yy) / 2;
  const float half_gap = (vertex.xx - vertex.yy) / 2;
  const float radius = std::sqrt(half_gap * half_gap + vertex.xy * vertex.xy) + 1e-9F;
  const float strong = gain * std::max(middle + radius - noise, 0.0F);
  const float weak = gain * std::max(middle - radius - noise, 0.0F);
  const float xx = (strong + weak + (strong - weak) * half_gap / radius) / 2;
  const float xy = (strong - weak) * vertex.xy / radius / 2;
  const float yy = strong + weak - xx;
  const float floor = least_error * least_error;
  const float determinant = strong * weak;
  const float divisor = 1 + floor * (xx + yy + floor * determinant);
  return {(xx + floor * determinant) / divisor, xy / divisor, (yy + floor * determinant) / divisor};
}

}  // namespace

StripPlan::StripPlan(const StripShape& strip_shape, const ViewPlan& view)
    : shape(strip_shape), first_row(std::asinh(1 / (kStrip.overshoot * view.reach))), focal(view.camera.fx) {
  for (int row = -kMeanReach; row < shape.rows + kMeanReach; ++row) {
    const Vec3f direction = ray(0, static_cast<float>(row));
    const float sine = std::hypot(direction.x, direction.y);
    const double pixels = focal * shape.pitch() * sine / std::pow(direction.z, 1.5);
    rows.push_back({sine, direction.z, std::clamp<int>(std::lround(std::log2(pixels)), 0, kLevels - 1)});
  }
  columns.resize(2 * shape.columns);
  for (int column = 0; column < shape.columns; ++column) {
    columns[column] = std::cos(static_cast<float>(column) * shape.pitch());
    columns[shape.columns + column] = std::sin(static_cast<float>(column) * shape.pitch());
  }
}

Vec3f StripPlan::ray(float column, float row) const {
  const float half_tangent = std::exp(-static_cast<float>(first_row) - (row + 0.5F) * shape.pitch());
  const float sine = 2 * half_tangent / (1 + half_tangent * half_tangent);
  const float angle = column * shape.pitch();
  return {sine * std::cos(angle), sine * std::sin(angle), 1 - sine * half_tangent};
}

Matches matches_of(const StripPlan& plan, const Unrolling& work, const Peak* peaks, float least_error) {
  const StripShape& shape = plan.shape;
  Matches matches;
  matches.found.reserve(shape.cells());
  std::vector<float> contrasts;
  contrasts.reserve(shape.cells());
  for (int cell = 0; cell < shape.cells(); ++cell) {
    const float samples = peaks[cell].samples;
    if (samples < kStrip.min_overlap * static_cast<float>(kCellColumns * shape.cell_rows)) continue;
    contrasts.push_back(std::sqrt(std::max(peaks[cell].scores[4], 0.0F) * peaks[cell].variance));
    const std::optional<SubpixelPeak> vertex = refine_peak(peaks[cell], shape.reach);
    if (!vertex || contrasts.back() < kStrip.min_contrast_log2) continue;

    const int band = cell / shape.sectors();
    const float column =
        static_cast<float>(cell % shape.sectors() * kCellColumns) + (kCellColumns - 1) / 2.0F;
    const float row =
        static_cast<float>(band * shape.cell_rows) + static_cast<float>(shape.cell_rows - 1) / 2;
    const Vec3f local = plan.ray(column, row);
    const float sine = std::sqrt(local.x * local.x + local.y * local.y);
    const float side = sine * shape.pitch();
    Match match{.side = sine * kFineStrip.pitch()};
    // Neighbours share their noise, the more so where samples are closer than the view's pixels.
    const float pixels = std::min(1.0F, side * static_cast<float>(plan.focal));
    const float independent = samples * pixels * pixels / 6;
    const float chance = std::min(0.8F, kStrip.chance_deviations / std::sqrt(independent));
    match.quality = std::min(1.0F, (vertex->score - chance) / (0.5F * (1 - chance)));
    if (match.quality <= 0) continue;

    match.previous = vector_of(ego::out_of(work.pole, ray_of(local)));
    match.round = vector_of(ego::out_of(work.pole, {-local.y / sine, local.x / sine, 0}));
    match.ahead = cross(match.previous, match.round);
    const ego::Ray found =
        ego::out_of(work.pole, ray_of(plan.ray(column + vertex->column, row + vertex->row)));
    const ego::Ray moved = ego::after_shift(work.model, found, ego::nearness(work.model, found));
    match.current = normalized(vector_of(ego::into(work.model.turned, moved)));
    match.precision = precision_of(*vertex, independent, least_error);
    for (float& entry : match.precision) entry /= side * side;
    matches.found.push_back(match);
  }
  matches.detail = {quantile(contrasts, 0.5), quantile(contrasts, 0.75)};
  return matches;
}

}  // namespace tubula::tracking
