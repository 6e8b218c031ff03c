#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/options/analysis_output.hpp"
#include "cli/options/image_output.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image/format.hpp"

namespace tubula::cli {
namespace {

enum class GraphFormat { vtp, markups, swc, graphml };

std::optional<GraphFormat> graph_format_of(const std::filesystem::path& path) {
  if (has_ending(path, ".vtp")) return GraphFormat::vtp;
  if (has_ending(path, ".mrk.json")) return GraphFormat::markups;
  if (has_ending(path, ".swc")) return GraphFormat::swc;
  if (has_ending(path, ".graphml")) return GraphFormat::graphml;
  return std::nullopt;
}

class ConvertCommand : public Command {
 public:
  std::string name() const override { return "convert"; }
  std::string summary() const override { return "Write an image, a mask or a graph in another format"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, a folder of DICOM slices, or a graph.json"}, input_);
    arguments.output(
        {"OUT", "",
         "The file to write; its extension gives the format. For a graph: .vtp, .mrk.json, .swc or "
         ".graphml. For a mask also .seg.nrrd"},
        output_);
    arguments.number_lists({"--root", "X,Y[,Z]", "Where a tree starts in SWC (default as in the result)"},
                           roots_, {2, 3});
  }

  Report run(const Session& session) override {
    const std::optional<GraphFormat> format = graph_format_of(output_);
    check_kinds(format.has_value());
    if (!roots_.empty() && format != GraphFormat::swc)
      throw Error(ErrorKind::usage, "--root applies only to a .swc file; leave it out");
    Report report;
    report.text("output", output_.string());
    if (!format && !has_ending(output_, ".seg.nrrd")) {
      ImageOutput output(session, output_);
      output.stage(session.read(input_));
      output.commit();
      return report;
    }
    OutputFolder folder = session.output_file(output_);
    const std::string remark =
        format ? stage_graph(session, *format, folder, report) : stage_segmentation(session, folder, report);
    folder.commit();
    session.note(fmt::format("wrote {} ({})", output_.string(), remark));
    return report;
  }

 private:
  void check_kinds(bool writes_graph) const {
    const auto refuse = [&](std::string_view advice) {
      throw Error(ErrorKind::usage,
                  fmt::format("cannot convert {} to {}; {}", input_.string(), output_.string(), advice));
    };
    if (has_ending(input_, ".json") && !writes_graph)
      refuse("a graph can become .vtp, .mrk.json, .swc or .graphml");
    if (has_ending(output_, ".stl") || has_ending(output_, ".ply")) refuse("use tubula mesh for a surface");
    if (writes_graph && extension_of(input_)) {
      refuse(
          "give the graph.json that tubula analyze or tubula graph makes of it, or use tubula mesh for a "
          "surface");
    }
  }

  /// This and the next return a remark on what they wrote.
  std::string stage_graph(const Session& session, GraphFormat format, OutputFolder& folder,
                          Report& report) const {
    session.refuse_image_options("a graph");
    const Graph graph = read_graph(input_);
    const std::filesystem::path staged = folder.stage(output_.filename());
    report.count("branches", std::ssize(graph.branches)).text("units", tubula::name(graph.units));
    std::string remark =
        fmt::format("branches: {}, units: {}", graph.branches.size(), tubula::name(graph.units));
    if (format == GraphFormat::vtp) write_centerlines_vtp(graph, staged);
    if (format == GraphFormat::markups) write_markups(graph, staged);
    if (format == GraphFormat::graphml) write_graphml(graph, staged);
    if (format == GraphFormat::swc) {
      const Measures measures =
          measure_graph(Context({.threads = 1}), graph, {.roots = points_in(graph, "--root", roots_)});
      const SwcCuts cuts = write_swc(graph, measures, staged);
      report.count("loops_cut", cuts.loops).count("crossings_cut", cuts.crossings);
      remark += fmt::format(", loops cut: {}", cuts.loops);
      if (cuts.crossings > 0) remark += fmt::format(", crossings cut: {}", cuts.crossings);
      if (cuts.loops + cuts.crossings > 0) remark += "; its header says where";
    }
    return remark;
  }

  std::string stage_segmentation(const Session& session, OutputFolder& folder, Report& report) const {
    const Image labels = session.read(input_);
    try {
      const Index segments = write_segmentation(labels, folder.stage(output_.filename()));
      report.count("segments", segments);
      return fmt::format("segments: {}", segments);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      throw Error(ErrorKind::input, fmt::format("cannot convert {}: {}", input_.string(), error.what()));
    }
  }

  std::filesystem::path input_;
  std::filesystem::path output_;
  PointLists roots_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() {
  return std::make_unique<ConvertCommand>();
}

}  // namespace tubula::cli
