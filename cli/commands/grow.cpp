#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/core/message.hpp"
#include "tubula/pipeline/jobs/files.hpp"
#include "tubula/segment/grow.hpp"

namespace tubula::cli {
namespace {

class GrowCommand : public Command {
 public:
  std::string name() const override { return "grow"; }
  std::string summary() const override { return "Grow a vessel's mask from seeds"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output({"OUT", "", "The region: 0 and 1, or 0 and 255 in a picture"}, output_);
    seeds_.declare(arguments);
    arguments.choice("--rule", "What joins: values like the seed's (the default), low gradients, or a band",
                     rule_, rules_);
    arguments.number({"-k", "K", "Larger values grow further (default 0.5 if adaptive, 0.05 if classic)"},
                     options_.k, kPositive);
    arguments.numbers({"--band", "LO,HI", "The values that join, both included; implies --rule band"}, band_,
                      {}, {2});
  }

  Report run(const Session& session) override {
    if (seeds_.count() == 0)
      throw usage_error("grow needs a seed; give --seed X,Y,Z, --seed-voxel I,J,K or --seeds FILE");
    if (!band_.empty()) options_.band = {band_[0], band_[1]};
    options_.rule = rule_.value_or(band_.empty() ? GrowRule::adaptive : GrowRule::band);
    check(options_);
    ImageOutput output(session, output_);
    const Image image = session.read(input_);
    const Geometry& geometry = image.geometry();
    output.check_holds(geometry, PixelType::uint8);
    options_.seeds = seeds_.resolve(session, geometry);
    const Context context = session.computing.open(geometry.voxel_count(), cost::of(options_));
    const Growth region = grow(context, image, options_);
    for (const std::string& warning : region.warnings) session.note("warning: " + warning);
    output.stage_mask(to_host(context, region.mask));
    output.commit();
    return report(session, region).text("device", tubula::name(context.device()));
  }

 private:
  Report report(const Session& session, const Growth& region) const {
    const Geometry& geometry = region.mask.geometry();
    const bool is_flat = geometry.dimension() == 2;
    const Vec3& spacing = geometry.spacing;
    const double size =
        static_cast<double>(region.voxels) * spacing.x * spacing.y * (is_flat ? 1 : spacing.z);
    session.note(fmt::format("grew {} {}, {:.6g} {}^{}", region.voxels, is_flat ? "pixels" : "voxels", size,
                             tubula::name(geometry.units), geometry.dimension()));
    const auto rule =
        std::ranges::find_if(rules_, [&](const auto& entry) { return entry.second == options_.rule; });
    return Report(nlohmann::json{{"leaked", region.leaked}, {"warnings", region.warnings}}.dump())
        .text("output", output_.string())
        .text("rule", rule->first)
        .number("k", region.k)
        .count("voxels", region.voxels)
        .text("units", tubula::name(geometry.units))
        .number(is_flat ? "area" : "volume", size);
  }

  const std::vector<std::pair<std::string, std::optional<GrowRule>>> rules_{
      {"adaptive", GrowRule::adaptive}, {"classic", GrowRule::classic}, {"band", GrowRule::band}};
  std::filesystem::path input_;
  std::filesystem::path output_;
  SeedOptions seeds_;
  std::optional<GrowRule> rule_;
  std::vector<double> band_;
  GrowOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_grow_command() {
  return std::make_unique<GrowCommand>();
}

}  // namespace tubula::cli
