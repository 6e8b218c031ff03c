// `analyze` and `graph`, which differ in what they start from.

#include "cli/analysis_output.hpp"
#include "cli/command.hpp"
#include "cli/seed_options.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/results.hpp"
#include "tubula/pipeline/settings.hpp"

namespace tubula::cli {
namespace {

constexpr double kAnalyzeNanosecondsPerVoxel = 50;
constexpr double kDenoiseNanosecondsPerVoxel = 150;
constexpr double kGraphNanosecondsPerVoxel = 20;

template <class Work>
Report run_into(const std::filesystem::path& path, const Session& session, const std::filesystem::path& input,
                double nanoseconds_per_voxel, const Work& work) {
  OutputFolder folder(path, result_names(), session.overwrite());
  const Image image = session.read(input);
  const Analysis analysis =
      work(session.open_device(image.geometry().voxel_count(), nanoseconds_per_voxel), image);
  return deliver(session, analysis, folder, path);
}

class AnalyzeCommand : public Command {
 public:
  std::string name() const override { return "analyze"; }
  std::string summary() const override { return "Find the vessels in a scan, and measure them as a graph"; }

  void declare(Arguments& arguments) override {
    arguments.path({"INPUT", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output_folder(folder_);
    arguments.choice("--preset", "The kind of image", options_.preset,
                     {{"auto", Preset::automatic},
                      {"angio", Preset::angio},
                      {"retina", Preset::retina},
                      {"liver", Preset::liver},
                      {"airway", Preset::airway}});
    arguments.path({"--within", "MASK", "Seek vessels only where this mask is not zero"}, within_);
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
    check(options_);
    const double cost = kAnalyzeNanosecondsPerVoxel + (denoise_ ? kDenoiseNanosecondsPerVoxel : 0);
    return run_into(folder_, session, input_, cost, [&](const Context& context, const Image& image) {
      if (!within_.empty()) options_.within = session.read(within_);
      options_.seeds = seeds_.resolve(session, image.geometry());
      return analyze(context, image, options_);
    });
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path folder_;
  std::filesystem::path within_;
  SeedOptions seeds_;
  bool denoise_ = false;
  bool no_denoise_ = false;
  AnalyzeOptions options_;
};

class GraphCommand : public Command {
 public:
  std::string name() const override { return "graph"; }
  std::string summary() const override { return "Measure the vessels of a finished mask as a graph"; }

  void declare(Arguments& arguments) override {
    arguments.path({"MASK", "", "A mask; voxels that are not zero are set"}, input_);
    arguments.output_folder(folder_);
  }

  Report run(const Session& session) override {
    return run_into(folder_, session, input_, kGraphNanosecondsPerVoxel,
                    [](const Context& context, const Image& mask) { return analyze_mask(context, mask); });
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path folder_;
};

}  // namespace

std::unique_ptr<Command> make_analyze_command() {
  return std::make_unique<AnalyzeCommand>();
}

std::unique_ptr<Command> make_graph_command() {
  return std::make_unique<GraphCommand>();
}

}  // namespace tubula::cli
