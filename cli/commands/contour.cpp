#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/core/message.hpp"
#include "tubula/pipeline/jobs/files.hpp"
#include "tubula/segment/contour.hpp"

namespace tubula::cli {
namespace {

class ContourCommand : public Command {
 public:
  std::string name() const override { return "contour"; }
  std::string summary() const override { return "Outline the region around a seed with an active contour"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output({"OUT", "", "The mask"}, output_);
    seeds_.declare(arguments);
    arguments.choice("--method", "What stops the contour: grey values, or edges", options_.method,
                     {{"chan-vese", ContourMethod::chan_vese}, {"snake", ContourMethod::snake}});
    arguments.number(
        {"--level", "L", "Between 0 and 1; lower takes more (default 0.5, or 0.4 for the snake)"},
        options_.level, {0.01, 0.99});
    arguments.number({"--smoothness", "S", "Higher gives a rounder outline that keeps out of narrow gaps"},
                     options_.smoothness, {0.01, 100});
  }

  Report run(const Session& session) override {
    if (seeds_.count() == 0)
      throw usage_error("contour needs a seed; give --seed X,Y,Z, --seed-voxel I,J,K or --seeds FILE");
    ImageOutput output(session, output_);
    const Image image = session.read(input_);
    const Geometry& geometry = image.geometry();
    output.check_holds(geometry, PixelType::uint8);
    const std::vector<Vec3> seeds = seeds_.resolve(session, geometry);
    const Context context = session.computing.open(geometry.voxel_count(), cost::kContour);
    const Contour result = contour(context, image, seeds, options_);
    for (const std::string& warning : result.warnings) session.note("warning: " + warning);
    output.stage_mask(result.mask);
    output.commit();
    session.note(
        fmt::format("outlined {} voxels; a lower --level than {:g} takes more", result.voxels, result.level));
    std::vector<Report> regions;
    regions.reserve(result.regions.size());
    for (const ContourRegion& region : result.regions) {
      regions.push_back(Report()
                            .number("inside", region.inside)
                            .number("outside", region.outside)
                            .count("voxels", region.voxels));
    }
    return Report(nlohmann::json{{"warnings", result.warnings}}.dump())
        .text("output", output_.string())
        .text("device", tubula::name(context.device()))
        .text("method", options_.method == ContourMethod::snake ? "snake" : "chan-vese")
        .number("level", result.level)
        .number("smoothness", options_.smoothness)
        .count("voxels", result.voxels)
        .sections("regions", regions);
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
  SeedOptions seeds_;
  ContourOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_contour_command() {
  return std::make_unique<ContourCommand>();
}

}  // namespace tubula::cli
