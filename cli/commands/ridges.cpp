#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/centerline/classic_ridges.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/version.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula::cli {
namespace {

class RidgesCommand : public Command {
 public:
  std::string name() const override { return "ridges"; }
  std::string summary() const override { return "Find centerlines as height ridges of the grey values"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output_folder(folder_);
    arguments.flag("--classic", "Test each voxel of a volume, as Ribeiro published it", classic_);
    arguments.number({"-k", "K", "Gradient components below this count as zero (--classic only; default 30)"},
                     k_, kNotNegative);
    arguments.number({"-r", "R", "The least roundness of a ridge (default 0.5 with --classic, else any)"}, r_,
                     {0, 1});
    arguments.numbers({"--band", "LO,HI",
                       "The grey values to keep, ends excluded (default 30,400 with --classic, else all)"},
                      band_, {}, {2});
    arguments.flag("--dark", "The vessels are darker than their surroundings", search_.dark);
    arguments.numbers({"--sigmas", "A,B,..", "The scales searched, in mm or pixels (default from the image)"},
                      search_.sigmas, kPositive);
    report_.declare(arguments);
  }

  Report run(const Session& session) override {
    return classic_ ? run_classic(session) : run_multiscale(session);
  }

 private:
  /// `options` with the -r and --band that were given.
  template <class Options>
  Options narrowed(Options options) const {
    options.r = r_.value_or(options.r);
    if (!band_.empty()) {
      options.low = band_[0];
      options.high = band_[1];
    }
    return options;
  }

  Report run_multiscale(const Session& session) {
    if (k_) throw usage_error("-k belongs to the published method; leave it out, or add --classic");
    ResultFolder folder(folder_, report_.wanted(), session.overwrite(), session.inputs);
    folder.check(kRidgePointsName);
    const MaskedImage scan = session.read_with_mask(input_, {});
    const Image& image = scan.image;
    folder.check(mask_name(image.geometry().dimension()));
    const Context context = session.computing.open(image.geometry().voxel_count(), cost::kRidges);
    const Ridges result = ridges(context, image, narrowed(RidgeOptions{.search = search_}));
    write_ridge_points(result, folder.stage(kRidgePointsName));
    return deliver(session, result.analysis, scan.notices, folder, folder_, report_.for_input(input_))
        .count("candidates", result.candidates)
        .count("ridge_voxels", std::ssize(result.points));
  }

  Report run_classic(const Session& session) {
    if (search_.dark || !search_.sigmas.empty())
      throw usage_error("--classic works on bright vessels at one scale; leave out --dark and --sigmas");
    ClassicRidgeOptions options = narrowed(ClassicRidgeOptions{});
    options.k = k_.value_or(options.k);
    const FileNames earlier = result_files_in(folder_);
    OutputFolder folder = session.output_folder(folder_, {kClassicRidgesName, "summary.json"}, earlier);
    for (const std::string& name : earlier) folder.drop(name);
    const Image image = session.read(input_);
    const Context context = session.computing.open(image.geometry().voxel_count(), cost::kClassicRidges);
    const ClassicRidges result = classic_ridges(context, image, options);
    Report report;
    report.text("format", "tubula-classic-ridges")
        .count("version", 1)
        .text("tubula", version())
        .text("device", tubula::name(context.device()))
        .numbers("band", {options.low, options.high})
        .number("k", options.k)
        .number("r", options.r)
        .count("candidates", result.candidates)
        .count("ridge_voxels", result.ridge_voxels);
    write_image(to_host(context, result.ridges), folder.stage(kClassicRidgesName));
    write_text(report.json(), folder.stage("summary.json"));
    folder.commit();
    session.note(fmt::format("wrote {} ridge voxels, of {} candidates, to {}", result.ridge_voxels,
                             result.candidates, folder_.string()));
    if (result.candidates == 0)
      session.note(
          "warning: no voxel passed --band, which must hold both a vessel's grey value and half of it");
    return report.text("output", folder_.string());
  }

  std::filesystem::path input_;
  std::filesystem::path folder_;
  bool classic_ = false;
  std::optional<double> k_;
  std::optional<double> r_;
  std::vector<double> band_;
  AnalyzeOptions search_;
  ReportOption report_;
};

}  // namespace

std::unique_ptr<Command> make_ridges_command() {
  return std::make_unique<RidgesCommand>();
}

}  // namespace tubula::cli
