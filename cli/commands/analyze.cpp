// `analyze` and `graph`, which differ in what they start from.

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/job.hpp"
#include "cli/options/mask_input.hpp"
#include "cli/options/seed_options.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/files/fingerprint.hpp"
#include "tubula/pipeline/settings.hpp"

namespace tubula::cli {
namespace {

constexpr double kAnalyzeNanosecondsPerVoxel = 50;
constexpr double kDenoiseNanosecondsPerVoxel = 150;
constexpr double kGraphNanosecondsPerVoxel = 20;

/// Prints a table, unless the run is quiet, and gives the seconds by stage.
Report show(const Session& session, const Timings& timings) {
  double total = 0;
  for (const auto& [stage, seconds] : timings.stages()) total += seconds;
  Report report;
  const auto add = [&](std::string_view stage, double seconds) {
    session.note(fmt::format("{:<20}{:10.1f} ms{:5.0f}%", stage, 1000 * seconds, 100 * seconds / total));
    report.number(std::string(stage), seconds);
  };
  for (const auto& [stage, seconds] : timings.stages()) add(stage, seconds);
  add("total", total);
  return report;
}

/// What the two commands share: inputs, a folder, roots and resuming.
class JobCommand : public Command {
 public:
  void declare(Arguments& arguments) final {
    job_.options = name();
    arguments.paths(inputs(), job_.inputs);
    arguments.output_folder(job_.output);
    declare_masks(arguments);
    const std::size_t first_setting = arguments.declarations().size();
    declare_settings(arguments);
    arguments.path({"--names", "FILE", "The labels' names: a table, a colour table or JSON"}, names_);
    arguments.number_lists(
        {"--root", "X,Y[,Z]", "Where a tree starts, in mm (LPS) or pixels (default its widest end)"},
        job_.roots, {2, 3});
    // Recording whatever is given means that --resume cannot overlook an option.
    for (std::size_t i = first_setting; i < arguments.declarations().size(); ++i) {
      Declaration& setting = arguments.declarations()[i];
      setting.store = [this, spelling = setting.spelling, store = setting.store](const std::string& text) {
        job_.options += ' ' + spelling.name + '=' +
                        (spelling.value == "FILE" ? Fingerprint().add_image(text, {}).text() : text);
        job_.settings.push_back(spelling.name);
        store(text);
      };
    }
    arguments.flag("--resume", "Skip the inputs that are done already with these settings", job_.resume);
    job_.report.declare(arguments);
    arguments.flag("--timings", "Show where the time went, stage by stage", timed_);
  }

 protected:
  virtual Spelling inputs() const = 0;
  /// A mask counts by its content, and not by its path as a setting would.
  virtual void declare_masks(Arguments& /*arguments*/) {}
  virtual void declare_settings(Arguments& /*arguments*/) {}

  Job& job() { return job_; }

  Labelling given_labelling(const LabelOption& labels) const {
    return {labels.labels(), names_.empty() ? LabelNames() : read_label_names(names_)};
  }

  Report run_timed(const Session& session) const {
    if (!timed_) return run_job(session, job_);
    const Timings timings;
    Report report = run_job(session, job_);
    end_stage("writing");
    return report.section("timings", show(session, timings));
  }

  std::vector<Vec3> roots_in(const Image& image) const {
    std::vector<Vec3> roots;
    for (const std::vector<double>& root : job_.roots) {
      if (root.size() == 2 && image.geometry().dimension() == 3)
        throw Error(ErrorKind::usage, "--root has 2 numbers but the image is 3D; give X,Y,Z");
      roots.push_back({root[0], root[1], root.size() == 3 ? root[2] : 0});
    }
    return roots;
  }

 private:
  Job job_;
  std::filesystem::path names_;
  bool timed_ = false;
};

class AnalyzeCommand : public JobCommand {
 public:
  std::string name() const override { return "analyze"; }
  std::string summary() const override { return "Find the vessels in a scan, and measure them as a graph"; }

  Spelling inputs() const override { return {"INPUT", "", "Image files, or folders of DICOM slices"}; }

  void declare_masks(Arguments& arguments) override {
    arguments.path({"--within", "MASK",
                    "Seek vessels only where this mask is set; {name} and {dir} stand for each input's"},
                   within_);
    arguments.path(
        {"--mask", "MASK", "Take this mask as the vessels, and fit it on the scan; {name} and {dir} too"},
        mask_);
  }

  void declare_settings(Arguments& arguments) override {
    arguments.choice("--preset", "The kind of image", options_.preset,
                     {{"auto", Preset::automatic},
                      {"angio", Preset::angio},
                      {"retina", Preset::retina},
                      {"liver", Preset::liver},
                      {"airway", Preset::airway},
                      {"microscopy", Preset::microscopy}});
    labels_.declare(arguments, "--mask or --within");
    seeds_.declare(arguments);
    arguments.flag("--dark", "The vessels are darker than their surroundings", options_.dark);
    arguments.flag("--denoise", "Run vessel-enhancing diffusion first (default if the scan is very noisy)",
                   denoise_);
    arguments.flag("--no-denoise", "Never do so", no_denoise_);
    arguments.numbers({"--sigmas", "A,B,..", "The scales searched, in mm or pixels (default from the image)"},
                      options_.sigmas, kPositive);
    arguments.number({"--low-contrast", "C", "Follow vessels down to this contrast (default from the image)"},
                     options_.low_contrast, kNotNegative);
    arguments.number(
        {"--high-contrast", "C", "Keep trees that somewhere reach this one (default from the image)"},
        options_.high_contrast, kNotNegative);
    arguments.number(
        {"--floor", "V", "Wide tubes darker than this are tissue (default from a CT, else none)"},
        options_.floor, {});
    arguments.number({"--ceiling", "V", "Tubes brighter than this are bone (default from a CT, else none)"},
                     options_.ceiling, {});
  }

  Report run(const Session& session) override {
    if (denoise_ && no_denoise_)
      throw Error(ErrorKind::usage, "--denoise and --no-denoise contradict each other; give one");
    if (denoise_ || no_denoise_) options_.denoise = denoise_;
    options_.labelling = given_labelling(labels_);
    check(options_);
    check_masks(options_, !within_.empty(), !mask_.empty());
    job().within = mask_.empty() ? within_ : mask_;
    if (!mask_.empty()) job().options += " --mask";
    job().nanoseconds_per_voxel = kAnalyzeNanosecondsPerVoxel + (denoise_ ? kDenoiseNanosecondsPerVoxel : 0);
    job().analyze = [&](const Context& context, const MaskedImage& input) {
      AnalyzeOptions options = options_;
      (mask_.empty() ? options.within : options.mask) = input.mask;
      if (!mask_.empty()) options.labelling.names.merge(session.segment_names(input.mask_path));
      options.seeds = seeds_.resolve(session, input.image.geometry());
      options.roots = roots_in(input.image);
      return analyze(context, input.image, options, input.place);
    };
    return run_timed(session);
  }

 private:
  std::filesystem::path within_;
  std::filesystem::path mask_;
  LabelOption labels_;
  SeedOptions seeds_;
  bool denoise_ = false;
  bool no_denoise_ = false;
  AnalyzeOptions options_;
};

class GraphCommand : public JobCommand {
 public:
  std::string name() const override { return "graph"; }
  std::string summary() const override { return "Measure the vessels of a finished mask as a graph"; }

  Spelling inputs() const override {
    return {"MASK", "", "Masks, label maps or probabilities. Or graph.json files, to measure again"};
  }

  void declare_settings(Arguments& arguments) override { labels_.declare(arguments, "each mask"); }

  Report run(const Session& session) override {
    job().takes_graphs = true;
    job().nanoseconds_per_voxel = kGraphNanosecondsPerVoxel;
    const Labelling given = given_labelling(labels_);
    job().analyze = [&](const Context& context, const MaskedImage& input) {
      Labelling labelling = given;
      labelling.names.merge(session.segment_names(input.path));
      return analyze_mask(context, input.image, roots_in(input.image), labelling);
    };
    return run_timed(session);
  }

 private:
  LabelOption labels_;
};

}  // namespace

std::unique_ptr<Command> make_analyze_command() {
  return std::make_unique<AnalyzeCommand>();
}

std::unique_ptr<Command> make_graph_command() {
  return std::make_unique<GraphCommand>();
}

}  // namespace tubula::cli
