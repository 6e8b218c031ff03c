#include <fmt/core.h>

#include "cli/command.hpp"
#include "tubula/centerline/classic_ridges.hpp"
#include "tubula/core/version.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::cli {
namespace {

constexpr double kClassicNanosecondsPerVoxel = 5;

class RidgesCommand : public Command {
 public:
  std::string name() const override { return "ridges"; }
  std::string summary() const override { return "Find centerlines as height ridges of the grey values"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output_folder(folder_);
    arguments.flag("--classic", "Test each voxel of a volume, as Ribeiro published it", classic_).required =
        true;
    arguments.number({"-k", "K", "Classic: gradient components below this count as zero"}, classic_options_.k,
                     kNotNegative);
    arguments.number({"-r", "R", "Classic: the least roundness of a ridge"}, classic_options_.r, {0, 1});
    arguments.numbers({"--band", "LO,HI", "Classic: the grey values to keep, ends excluded"}, band_,
                      {INT16_MIN, INT16_MAX}, {2});
  }

  Report run(const Session& session) override { return run_classic(session); }

 private:
  Report run_classic(const Session& session) {
    classic_options_.low = band_[0];
    classic_options_.high = band_[1];
    OutputFolder folder(folder_, {"ridges.nii.gz", "summary.json"}, session.overwrite());
    const Image image = session.read(input_);
    const Context context = session.open_device(image.geometry().voxel_count(), kClassicNanosecondsPerVoxel);
    const ClassicRidges result = classic_ridges(context, image, classic_options_);
    Report report;
    report.text("format", "tubula-classic-ridges")
        .count("version", 1)
        .text("tubula", version())
        .text("device", tubula::name(context.device()))
        .numbers("band", band_)
        .number("k", classic_options_.k)
        .number("r", classic_options_.r)
        .count("candidates", result.candidates)
        .count("ridge_voxels", result.ridge_voxels);
    write_image(to_host(context, result.ridges), folder.stage("ridges.nii.gz"));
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
  ClassicRidgeOptions classic_options_;
  std::vector<double> band_{classic_options_.low, classic_options_.high};
};

}  // namespace

std::unique_ptr<Command> make_ridges_command() {
  return std::make_unique<RidgesCommand>();
}

}  // namespace tubula::cli
