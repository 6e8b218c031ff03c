#include <fmt/format.h>

#include "cli/command.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

class InfoCommand : public Command {
 public:
  std::string name() const override { return "info"; }
  std::string summary() const override { return "Describe an image"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
  }

  Report run(const Session& session) override { return describe_image(session, input_); }

  /// With a line for each series.
  std::string table(const Report& report) const override {
    Report shown = report;
    Report lines;
    for (int i = 0; !report.field(fmt::format("/series/{}", i)).empty(); ++i) {
      const auto field = [&](const char* key) { return report.field(fmt::format("/series/{}/{}", i, key)); };
      lines.text(field("id"), fmt::format("{}, {} x {} x {}{}{}", field("modality"), field("size/0"),
                                          field("size/1"), field("size/2"),
                                          field("description").empty() ? "" : ", ", field("description")));
    }
    if (!lines.field("").empty()) shown.section("series", lines);
    return shown.table();
  }

 private:
  std::filesystem::path input_;
};

}  // namespace

std::unique_ptr<Command> make_info_command() {
  return std::make_unique<InfoCommand>();
}

}  // namespace tubula::cli
