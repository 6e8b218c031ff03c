#include <algorithm>

#include "tubula/core/message.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula {
namespace {

Report describe_series(const DicomSeries& series) {
  const DicomHeader& file = series.files.front();
  std::string description = valid_utf8(file.description);
  std::erase_if(description, [](unsigned char letter) { return letter < ' '; });
  return Report()
      .text("id", series.id)
      .text("uid", file.series)
      .text("modality", file.modality)
      .text("description", description)
      .counts("size", {file.size.x, file.size.y, series.frames()})
      .text("first_file", file.path.string());
}

}  // namespace

Report describe_image(const Session& session, const std::filesystem::path& path) {
  const ImageFormat format = input_format_of(path);
  Report report = Report().text("format", name(format));
  if (format == ImageFormat::dicom) {
    const std::vector<DicomSeries> all = find_series(path);
    std::vector<Report> records(all.size());
    std::ranges::transform(all, records.begin(), describe_series);
    if (all.size() > 1) report.sections("series", records);
    if (session.series.empty() && obvious_series(all) == nullptr) {
      session.note(worded("{} holds {} DICOM series; pick one with <series>", path.string(), all.size()));
      return report;
    }
  }
  const Image image = session.read(path);
  const Geometry& geometry = image.geometry();
  const auto listed = [](const Vec3& vector) { return std::vector{vector.x, vector.y, vector.z}; };
  const auto& [x, y, z] = geometry.direction;
  const ValueRange range = value_range(image);
  const bool any_finite = range.lowest <= range.highest;
  return report.count("dimension", geometry.dimension())
      .counts("size", {geometry.size.x, geometry.size.y, geometry.size.z})
      .numbers("spacing", listed(geometry.spacing))
      .text("units", name(geometry.units))
      .text("space", "LPS")
      .numbers("origin", listed(geometry.origin))
      .matrix("direction", {listed(x), listed(y), listed(z)})
      .text("pixel_type", name(image.type()))
      .count("channels", image.channels())
      .number("minimum", any_finite ? std::optional(range.lowest) : std::nullopt)
      .number("maximum", any_finite ? std::optional(range.highest) : std::nullopt);
}

}  // namespace tubula
