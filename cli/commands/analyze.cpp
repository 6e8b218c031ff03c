// `analyze` and `graph`, which differ in what they start from.

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/jobs/job.hpp"

namespace tubula::cli {
namespace {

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
    arguments.paths(inputs(), job_.inputs);
    arguments.output_folder(job_.output);
    declare_settings(arguments);
    arguments.path({"--names", "FILE", "The labels' names: a table, a colour table or JSON"}, names_);
    arguments.named_points({"--root", "[NAME=]X,Y[,Z]",
                            "Where a tree starts, in mm (LPS) or pixels; names split trees that touch"},
                           job_.roots, job_.options.labelling.root_names);
    arguments.numbers(
        {"--disc", "X,Y,DIAMETER", "A retina's optic disc, in pixels (default the one that is found)"}, disc_,
        {}, {3});
    arguments.flag("--resume", "Skip the inputs that are done already with these settings", job_.resume);
    report_.declare(arguments);
    arguments.flag("--timings", "Show where the time went, stage by stage", timed_);
  }

 protected:
  virtual Spelling inputs() const = 0;
  virtual void declare_settings(Arguments& arguments) = 0;

  Job& job() { return job_; }
  LabelOption& labels() { return labels_; }

  Report run_timed(const Session& session) {
    job_.options.labelling.labels = labels_.labels();
    if (!names_.empty()) job_.options.labelling.names = read_label_names(names_);
    job_.picked_names = labels_.names();
    job_.report = report_.wanted();
    if (!disc_.empty()) job_.options.disc = Disc{{disc_[0], disc_[1], 0}, disc_[2]};
    if (!timed_) return run_job(session, job_);
    const Timings timings;
    Report report = run_job(session, job_);
    end_stage("writing");
    return report.section("timings", show(session, timings));
  }

 private:
  Job job_;
  LabelOption labels_;
  std::filesystem::path names_;
  std::vector<double> disc_;
  ReportOption report_;
  bool timed_ = false;
};

class AnalyzeCommand : public JobCommand {
 public:
  std::string name() const override { return "analyze"; }
  std::string summary() const override { return "Find the vessels in a scan, and measure them as a graph"; }

  Spelling inputs() const override { return {"INPUT", "", "Image files, or folders of DICOM slices"}; }

  void declare_settings(Arguments& arguments) override {
    AnalyzeOptions& options = job().options;
    arguments.path({"--within", "MASK",
                    "Seek vessels only where this mask is set; {name} and {dir} stand for each input's"},
                   job().within);
    arguments.path(
        {"--mask", "MASK", "Take this mask as the vessels, and fit it on the scan; {name} and {dir} too"},
        job().mask);
    arguments.choice("--preset", "The kind of image", options.preset,
                     {{"auto", Preset::automatic},
                      {"angio", Preset::angio},
                      {"retina", Preset::retina},
                      {"liver", Preset::liver},
                      {"airway", Preset::airway},
                      {"lung", Preset::lung},
                      {"microscopy", Preset::microscopy}});
    arguments.path({"--model", "FILE", "Segment with this model, which tubula train wrote"}, model_);
    labels().declare(arguments, "--mask or --within");
    seeds_.declare(arguments);
    arguments.flag("--dark", "The vessels are darker than their surroundings", options.dark);
    arguments.flag("--denoise", "Run vessel-enhancing diffusion first (default if the scan is very noisy)",
                   denoise_);
    arguments.flag("--no-denoise", "Never do so", no_denoise_);
    arguments.numbers({"--sigmas", "A,B,..", "The scales searched, in mm or pixels (default from the image)"},
                      options.sigmas, kPositive);
    arguments.number({"--low-contrast", "C", "Follow vessels down to this contrast (default from the image)"},
                     options.low_contrast, kNotNegative);
    arguments.number(
        {"--high-contrast", "C", "Keep trees that somewhere reach this one (default from the image)"},
        options.high_contrast, kNotNegative);
    arguments.number(
        {"--floor", "V", "Wide tubes darker than this are tissue (default from a CT, else none)"},
        options.floor, {});
    arguments.number({"--ceiling", "V", "Tubes brighter than this are bone (default from a CT, else none)"},
                     options.ceiling, {});
  }

  Report run(const Session& session) override {
    if (denoise_ && no_denoise_)
      throw Error(ErrorKind::usage, "--denoise and --no-denoise contradict each other; give one");
    if (denoise_ || no_denoise_) job().options.denoise = denoise_;
    if (!model_.empty()) job().options.model = read_model(model_);
    job().seeds = seeds_;
    return run_timed(session);
  }

 private:
  std::filesystem::path model_;
  SeedOptions seeds_;
  bool denoise_ = false;
  bool no_denoise_ = false;
};

class GraphCommand : public JobCommand {
 public:
  std::string name() const override { return "graph"; }
  std::string summary() const override { return "Measure the vessels of a finished mask as a graph"; }

  Spelling inputs() const override {
    return {"MASK", "", "Masks, label maps or probabilities. Or graph.json files, to measure again"};
  }

  void declare_settings(Arguments& arguments) override { labels().declare(arguments, "each mask"); }

  Report run(const Session& session) override {
    job().stage = Job::Stage::graph;
    return run_timed(session);
  }
};

}  // namespace

std::unique_ptr<Command> make_analyze_command() {
  return std::make_unique<AnalyzeCommand>();
}

std::unique_ptr<Command> make_graph_command() {
  return std::make_unique<GraphCommand>();
}

}  // namespace tubula::cli
