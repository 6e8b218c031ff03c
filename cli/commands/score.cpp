#include <fmt/format.h>
#include <strings.h>

#include "cli/command.hpp"
#include "cli/commands/score_tables.hpp"
#include "cli/options/mask_input.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/score/score.hpp"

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
    throw Error(
        ErrorKind::input,
        fmt::format("cannot compare {} with {}: {:.3g}% of the result lies beyond the truth's grid and "
                    "would not be counted; crop the result, or pad the truth",
                    result_path.string(), truth_path.string(), 100 * placed.share_outside));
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
      throw Error(ErrorKind::usage,
                  fmt::format("cannot compare {} with {}: give two masks, two .json graphs, two .csv tables "
                              "of motion or of poses, or folders that hold them",
                              result_.string(), truth_.string()));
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
