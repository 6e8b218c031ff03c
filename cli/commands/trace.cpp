#include "tubula/pipeline/trace.hpp"
#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula::cli {
namespace {

class TraceCommand : public Command {
 public:
  std::string name() const override { return "trace"; }
  std::string summary() const override { return "Follow one vessel from a seed, and measure it"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output_folder(folder_);
    seeds_.declare(arguments);
    arguments.flag("--dark", "The vessel is darker than its surroundings", options_.dark);
    arguments.number({"--sigma", "S", "The scale to start at, in mm or pixels (default from the vessel)"},
                     options_.sigma, kPositive);
    report_.declare(arguments);
  }

  Report run(const Session& session) override {
    if (seeds_.count() != 1)
      throw Error(ErrorKind::usage, "trace needs one seed; give either --seed X,Y,Z or --seed-voxel I,J,K");
    ResultFolder folder(folder_, report_.wanted(), session.overwrite(), session.inputs);
    const MaskedImage scan = session.read_with_mask(input_, {});
    const Image& image = scan.image;
    folder.check(mask_name(image.geometry().dimension()));
    options_.seed = seeds_.resolve(session, image.geometry()).at(0);
    const Context context = session.computing.open(image.geometry().voxel_count(), 0);
    if (context.device() == Device::cuda)
      session.note("the walk along the ridge runs on the CPU; the GPU measures, paints and projects");
    return deliver(session, trace(context, image, options_), scan.notices, folder, folder_,
                   report_.for_input(input_));
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path folder_;
  SeedOptions seeds_;
  TraceOptions options_;
  ReportOption report_;
};

}  // namespace

std::unique_ptr<Command> make_trace_command() {
  return std::make_unique<TraceCommand>();
}

}  // namespace tubula::cli
