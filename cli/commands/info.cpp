#include <fmt/core.h>

#include "cli/command.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image/pixel_cast.hpp"

namespace tubula::cli {
namespace {

std::vector<double> components(const Vec3& vector) {
  return {vector.x, vector.y, vector.z};
}

Report& add_series(Report& report, const std::vector<DicomSeries>& all, bool as_json) {
  std::vector<Report> records;
  Report lines;
  for (const DicomSeries& series : all) {
    const DicomHeader& file = series.files.front();
    std::string description = valid_utf8(file.description);
    std::erase_if(description, [](unsigned char letter) { return letter < ' '; });
    records.push_back(Report()
                          .text("id", series.id)
                          .text("uid", file.series)
                          .text("modality", file.modality)
                          .text("description", description)
                          .counts("size", {file.size.x, file.size.y, series.frames()})
                          .text("first_file", file.path.string()));
    lines.text(series.id, fmt::format("{}, {} x {} x {}{}{}", file.modality, file.size.x, file.size.y,
                                      series.frames(), description.empty() ? "" : ", ", description));
  }
  return as_json ? report.sections("series", records) : report.section("series", lines);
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
    const ImageFormat format = input_format_of(input_);
    Report report = Report().text("format", tubula::name(format));
    if (format == ImageFormat::dicom) {
      const std::vector<DicomSeries> all = find_series(input_);
      if (all.size() > 1) add_series(report, all, session.json());
      if (!session.names_series() && obvious_series(all) == nullptr) {
        session.note(
            fmt::format("{} holds {} DICOM series; pick one with --series", input_.string(), all.size()));
        return report;
      }
    }
    const Image image = session.read(input_);
    const Geometry& geometry = image.geometry();
    const auto& [x, y, z] = geometry.direction;
    const ValueRange range = value_range(image);
    const bool any_finite = range.lowest <= range.highest;
    return report.count("dimension", geometry.dimension())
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
