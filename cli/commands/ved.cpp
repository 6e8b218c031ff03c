#include <fmt/format.h>

#include "cli/command.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

constexpr Range kAtLeastOne{.lowest = 1};

class VedCommand : public Command {
 public:
  std::string name() const override { return "ved"; }
  std::string summary() const override { return "Remove noise by vessel-enhancing diffusion"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output({"OUT", "", "The diffused image"}, output_);
    arguments.number({"--iterations", "N", "Steps (default 20), or cycles of steps with --diffusion-time"},
                     options_.iterations, kAtLeastOne);
    arguments.number(
        {"--time-step", "T", "A step's length in mm^2 (default 0.001, split where that is unstable)"},
        options_.time_step, kPositive);
    arguments.number(
        {"--diffusion-time", "T", "The whole time in mm^2, covered by fast cycles of stable steps"},
        options_.diffusion_time, kPositive);
    arguments.number({"--refresh-every", "N", "Steps, or cycles, that one diffusion tensor serves"},
                     options_.refresh_every, kAtLeastOne);
    arguments.numbers({"--sigmas", "A,B,..", "The scales, in mm or pixels (default eight from 0.2 to 3)"},
                      options_.sigmas, kPositive);
    arguments.flag("--dark", "The vessels are darker than their surroundings", options_.dark);
    arguments.number({"--omega", "W", "The diffusivity along a vessel"}, options_.omega, kPositive);
    arguments.number({"--epsilon", "E", "The diffusivity across a vessel"}, options_.epsilon, kNotNegative);
    arguments.number({"--sensitivity", "S", "Higher values treat fainter tubes as vessels"},
                     options_.sensitivity, kPositive);
    arguments.number({"--alpha", "A", "Frangi's constant against plates"}, options_.alpha, kPositive);
    arguments.number({"--beta", "B", "Frangi's constant against blobs"}, options_.beta, kPositive);
    arguments.number({"--gamma", "G", "Frangi's contrast constant, in grey values (default from the image)"},
                     options_.gamma, kPositive);
    arguments.number({"--smoothness", "C", "Manniesing's c, which fades the weakest curvature"},
                     options_.smoothness, kNotNegative);
  }

  Report run(const Session& session) override {
    ImageOutput output(session, output_);
    const Image image = session.read(input_);
    const Geometry& geometry = image.geometry();
    output.check_holds(geometry, PixelType::float32, 1);
    const Context context = session.computing.open(geometry.voxel_count(), cost::of(options_, geometry));
    const Ved result = ved(context, image, options_);
    output.stage(to_host(context, result.image));
    output.commit();
    session.note(fmt::format("diffused for {:g} {}^2 in {} steps", result.steps * result.time_step,
                             tubula::name(geometry.units), result.steps));
    return Report()
        .text("output", output_.string())
        .text("device", tubula::name(context.device()))
        .text("units", tubula::name(geometry.units))
        .numbers("sigmas", result.sigmas)
        .number("gamma", result.gamma)
        .count("steps", result.steps)
        .number("time_step", result.time_step)
        .count("refreshes", result.refreshes);
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
  VedOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_ved_command() {
  return std::make_unique<VedCommand>();
}

}  // namespace tubula::cli
