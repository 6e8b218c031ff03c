#include "cli/commands/score_tables.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tubula/io/files/file.hpp"
#include "tubula/io/video/frame_table.hpp"
#include "tubula/score/tracking_score.hpp"

namespace tubula::cli {
namespace {

namespace fs = std::filesystem;

/// The table that is called `name` in a folder, or that has `column` if it was given as a file.
std::optional<FrameTable> table_in(const fs::path& path, const char* name, const char* column) {
  std::error_code ignored;
  if (fs::exists(path / name, ignored)) return FrameTable(path / name);
  if (strcasecmp(path.extension().c_str(), ".csv") != 0) return std::nullopt;
  FrameTable table(path);
  return table.has_column(column) ? std::optional(std::move(table)) : std::nullopt;
}

double number_or(const FrameTable& table, Index frame, const char* column, double otherwise) {
  return table.has_column(column) ? table.number(frame, column).value_or(otherwise) : otherwise;
}

std::optional<Vec3> vector_at(const FrameTable& table, Index frame,
                              const std::array<const char*, 3>& columns) {
  const auto x = table.number(frame, columns[0]);
  const auto y = table.number(frame, columns[1]);
  const auto z = table.number(frame, columns[2]);
  return x && y && z ? std::optional(Vec3{*x, *y, *z}) : std::nullopt;
}

/// A step without values is one of no motion and no confidence.
MotionStep step_at(const FrameTable& table, Index frame) {
  const auto shift = vector_at(table, frame, {"shift_x_mm", "shift_y_mm", "advance_mm"});
  const auto roll = table.number(frame, "roll_deg");
  return shift && roll ? MotionStep{*shift, *roll, number_or(table, frame, "confidence", 1)} : MotionStep{};
}

std::optional<Pose> pose_at(const FrameTable& table, Index frame) {
  const auto position = vector_at(table, frame, {"x_mm", "y_mm", "z_mm"});
  const auto axis = vector_at(table, frame, {"qx", "qy", "qz"});
  const auto w = table.number(frame, "qw");
  if (!position || !axis || !w || !std::isnormal(*w * *w + dot(*axis, *axis))) return std::nullopt;
  return Pose::from_quaternion(*position, {*w, axis->x, axis->y, axis->z});
}

Report compare_motion(const FrameTable& result, const FrameTable& truth) {
  std::vector<MotionStep> found;
  std::vector<MotionStep> known;
  const std::vector<Index> frames = truth.frames();
  for (std::size_t i = 1; i < frames.size(); ++i) {
    found.push_back(step_at(result, frames[i]));
    known.push_back(step_at(truth, frames[i]));
  }
  const MotionScore score = score_motion(found, known);
  return Report()
      .count("shown", score.shown)
      .number("roll_error", score.roll_error)
      .number("advance_error", score.advance_error)
      .number("shift_error", score.shift_error)
      .number("drift", score.drift)
      .count("doubted", score.doubted)
      .count("hidden", score.hidden)
      .count("invented", score.invented);
}

Report compare_poses(const FrameTable& result, const FrameTable& truth) {
  std::vector<PoseEstimate> found;
  std::vector<Pose> known;
  for (const Index frame : truth.frames()) {
    const std::optional<Pose> pose = pose_at(truth, frame);
    if (!pose) continue;
    known.push_back(*pose);
    found.push_back({pose_at(result, frame), number_or(result, frame, "lost", 0) != 0});
  }
  const PoseScore score = score_poses(found, known);
  return Report()
      .count("frames", std::ssize(known))
      .number("median_position_error", score.median_position_error)
      .number("median_angle_error", score.median_angle_error)
      .number("p95_position_error", score.p95_position_error)
      .number("p95_angle_error", score.p95_angle_error)
      .count("lost", score.lost)
      .count("unnoticed", score.unnoticed);
}

}  // namespace

bool compare_tables(const fs::path& result, const fs::path& truth, Report& report) {
  const auto add = [&](const std::string& kind, const char* column, auto compare) {
    const std::string name = kind + ".csv";
    const std::optional<FrameTable> found = table_in(result, name.c_str(), column);
    const std::optional<FrameTable> known = table_in(truth, name.c_str(), column);
    if (!found || !known) return false;
    if (!std::ranges::includes(known->frames(), found->frames())) {
      fail_to_read(
          result, fmt::format("it has frames that {} lacks; give the truth of the same video, numbered alike",
                              truth.string()));
    }
    report.section(kind, compare(*found, *known));
    return true;
  };
  const bool has_motion = add("motion", "advance_mm", compare_motion);
  return add("poses", "qw", compare_poses) || has_motion;
}

}  // namespace tubula::cli
