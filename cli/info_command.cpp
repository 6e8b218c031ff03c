#include "cli/command.hpp"
#include "tubula/io/image_format.hpp"
#include "tubula/io/pixel_cast.hpp"

namespace tubula::cli {
namespace {

std::vector<double> components(const Vec3& vector) {
  return {vector.x, vector.y, vector.z};
}

class InfoCommand : public Command {
 public:
  std::string name() const override { return "info"; }
  std::string summary() const override { return "Describe an image"; }
  bool prints_report() const override { return true; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
  }

  Report run(const Session& session) override {
    const Image image = session.read(input_);
    const Geometry& geometry = image.geometry();
    const auto& [x, y, z] = geometry.direction;
    const ValueRange range = value_range(image);
    const bool any_finite = range.lowest <= range.highest;
    return Report()
        .text("format", tubula::name(input_format_of(input_)))
        .count("dimension", geometry.dimension())
        .counts("size", {geometry.size.x, geometry.size.y, geometry.size.z})
        .numbers("spacing", components(geometry.spacing))
        .text("units", tubula::name(geometry.units))
        .text("space", "LPS")
        .numbers("origin", components(geometry.origin))
        .matrix("direction", {components(x), components(y), components(z)})
        .text("pixel_type", tubula::name(image.type()))
        .count("channels", image.channels())
        .number("minimum", any_finite ? std::optional(range.lowest) : std::nullopt)
        .number("maximum", any_finite ? std::optional(range.highest) : std::nullopt);
  }

 private:
  std::filesystem::path input_;
};

}  // namespace

std::unique_ptr<Command> make_info_command() {
  return std::make_unique<InfoCommand>();
}

}  // namespace tubula::cli
