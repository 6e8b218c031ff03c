#include "cli/command.hpp"
#include "cli/options/picture_options.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

class ReformatCommand : public Command {
 public:
  std::string name() const override { return "reformat"; }
  std::string summary() const override { return "Straighten a vessel, and cut cross-sections along it"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "A scan or a mask: an image file, or a folder of DICOM slices"}, input_);
    arguments.output({"OUT", "", "A picture (PNG, JPEG, TIFF), or in another format the straightened image"},
                     output_);
    arguments.path({"--graph", "FILE", "The image's graph.json (by default the image is analysed)"}, graph_);
    arguments.number(
        {"--branch", "ID", "The branch to follow (default the main vessel, to its furthest end)"}, branch_,
        kNotNegative);
    declare_point(arguments,
                  {"--from", "X,Y[,Z]", "Follow the shortest path from this point, in mm (LPS) or pixels"},
                  from_);
    declare_point(arguments, {"--to", "X,Y[,Z]", "Where that path ends"}, to_);
    arguments.number({"--width", "W", "How much to show across (default three times the largest diameter)"},
                     options_.width, {1e-6, 1e6});
    arguments.number({"--angle", "DEGREES", "Turn the planes about the path"}, options_.angle, {-360, 360});
    arguments.number({"--sections", "N", "How many cross-sections to draw and report"}, options_.sections,
                     {0, 256});
    declare_window(arguments, options_.window);
  }

  Report run(const Session& session) override {
    if (from_.empty() != to_.empty() || (branch_ && !from_.empty()))
      throw Error(ErrorKind::usage, "the path is unclear; give either --branch, or both --from and --to");
    const bool draws = is_picture(output_extension_of(output_).format);
    if (options_.window && !draws)
      throw Error(ErrorKind::usage, "--window applies only to a picture; leave it out, or write a .png");
    ImageOutput output(session, output_);
    const Image image = placed_as_its_graph(session.read(input_));
    const Geometry& geometry = image.geometry();
    const Context context =
        session.computing.open(geometry.voxel_count(), graph_.empty() ? cost::kAnalyze : cost::kReformat);
    if (graph_.empty()) announce_analysis(session);
    const auto graph = graph_.empty() ? std::nullopt : std::optional(read_graph_of(geometry, graph_));
    const RouteChoice choice{branch_, point_in(geometry, from_, "--from"), point_in(geometry, to_, "--to")};
    const auto [result, length] = reformat_scan(context, image, graph, choice, options_, draws);
    output.stage(result.image);
    output.commit();

    std::vector<Report> sections;
    for (const auto& [along, frame, area] : result.sections) {
      sections.push_back(Report()
                             .number("along", along)
                             .numbers("position", as_list(frame.position))
                             .numbers("across", as_list(frame.across))
                             .numbers("ahead", as_list(frame.ahead))
                             .number("diameter", 2 * frame.radius)
                             .number("area", area));
    }
    return Report()
        .text("output", output_.string())
        .text("device", tubula::name(context.device()))
        .text("units", tubula::name(geometry.units))
        .number("length", length)
        .number("width", result.width)
        .sections("sections", sections);
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
  std::filesystem::path graph_;
  std::optional<Index> branch_;
  std::vector<double> from_;
  std::vector<double> to_;
  ReformatOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_reformat_command() {
  return std::make_unique<ReformatCommand>();
}

}  // namespace tubula::cli
