#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/video/frame_table.hpp"
#include "tubula/pipeline/jobs/report.hpp"
#include "tubula/score/score.hpp"
#include "tubula/score/tracking_score.hpp"

namespace tubula::cli {
namespace {

namespace fs = std::filesystem;

/// What one argument offers for comparison. A path is empty where it has no such part.
struct Parts {
  fs::path mask;
  fs::path graph;
};

Parts parts_of(const fs::path& path) {
  if (strcasecmp(path.extension().c_str(), ".json") == 0) return {.graph = path};
  std::error_code ignored;
  Parts parts;
  for (const char* file : {"mask.png", "mask.nii.gz"}) {
    if (fs::exists(path / file, ignored)) parts.mask = path / file;
  }
  if (fs::exists(path / "graph.json", ignored)) parts.graph = path / "graph.json";
  const bool has_tables = strcasecmp(path.extension().c_str(), ".csv") == 0 ||
                          fs::exists(path / "motion.csv", ignored) || fs::exists(path / "poses.csv", ignored);
  return parts.mask.empty() && parts.graph.empty() && !has_tables ? Parts{.mask = path} : parts;
}

/// Runs a comparison, and names both files in its complaint if they do not go together.
template <class Comparison>
auto compare_files(const fs::path& result, const fs::path& truth, const Comparison& comparison) {
  try {
    return comparison();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(error.kind(),
                fmt::format("cannot compare {} with {}: {}", result.string(), truth.string(), error.what()));
  }
}

Report compare_masks(const Session& session, const fs::path& result_path, const fs::path& truth_path) {
  const MaskedImage both =
      compare_files(result_path, truth_path, [&] { return session.read_with_mask(truth_path, result_path); });
  const RegriddedMask placed = compare_files(result_path, truth_path, [&] {
    return both.place(set_voxels_of(session, both.mask, MaskRole::region));
  });
  const Image& result = placed.mask;
  const Image truth = set_voxels_of(session, both.image, MaskRole::region);
  if (!placed.remark.empty()) session.note("warning: " + placed.remark);
  if (placed.share_outside > 0) {
    throw input_error(
        "cannot compare {} with {}: {:.3g}% of the result lies beyond the truth's grid and would not be "
        "counted; crop the result, or pad the truth",
        result_path.string(), truth_path.string(), 100 * placed.share_outside);
  }
  const Context context = session.computing.open(truth.geometry().voxel_count(), cost::kScore);
  const MaskScore score =
      compare_files(result_path, truth_path, [&] { return score_masks(context, result, truth); });
  return Report()
      .number("dice", score.dice)
      .number("precision", score.precision)
      .number("recall", score.recall)
      .number("cl_dice", score.cl_dice);
}

Report compare_graphs(const fs::path& result_path, const fs::path& truth_path) {
  const Graph result = read_graph(result_path);
  const Graph truth = read_graph(truth_path);
  const GraphScore score =
      compare_files(result_path, truth_path, [&] { return score_graphs(result, truth); });
  return Report()
      .text("units", name(truth.units))
      .number("overlap", score.overlap)
      .number("precision", score.precision)
      .number("recall", score.recall)
      .number("mean_distance", score.mean_distance)
      .number("median_distance", score.median_distance)
      .number("radius_error", score.radius_error)
      .number("result_length", score.result_length)
      .number("true_length", score.true_length)
      .number("length_ratio", score.length_ratio)
      .count("result_branches", score.result_branches)
      .count("true_branches", score.true_branches);
}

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

/// Adds the sections "motion" and "poses" for the tables that both have. Returns whether there were any.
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

class ScoreCommand : public Command {
 public:
  std::string name() const override { return "score"; }
  std::string summary() const override { return "Compare a mask, graph or camera track with the truth"; }
  std::string table(const Report& report) const override { return report.table(); }

  void declare(Arguments& arguments) override {
    arguments.path(
        {"RESULT", "", "A mask, a graph.json, motion.csv or poses.csv, or an output folder that holds them"},
        result_);
    arguments.path({"TRUTH", "", "The same for the truth"}, truth_);
  }

  Report run(const Session& session) override {
    check_input_exists(result_);
    check_input_exists(truth_);
    const Parts result = parts_of(result_);
    const Parts truth = parts_of(truth_);
    const bool masks = !result.mask.empty() && !truth.mask.empty();
    const bool graphs = !result.graph.empty() && !truth.graph.empty();
    Report report;
    const bool tables = compare_tables(result_, truth_, report);
    if (!masks && !graphs && !tables) {
      throw usage_error(
          "cannot compare {} with {}: give two masks, two .json graphs, two .csv tables of motion or of "
          "poses, or folders that hold them",
          result_.string(), truth_.string());
    }
    if (graphs) session.refuse_image_options("graphs");
    if (tables) session.refuse_image_options("tables");
    if (masks) report.section("mask", compare_masks(session, result.mask, truth.mask));
    if (graphs) report.section("graph", compare_graphs(result.graph, truth.graph));
    return report;
  }

 private:
  fs::path result_;
  fs::path truth_;
};

}  // namespace

std::unique_ptr<Command> make_score_command() {
  return std::make_unique<ScoreCommand>();
}

}  // namespace tubula::cli
