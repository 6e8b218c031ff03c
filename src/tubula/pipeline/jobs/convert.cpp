#include <algorithm>
#include <array>

#include "tubula/core/message.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula {

namespace fs = std::filesystem;

namespace {

bool is_graph_export(const fs::path& path) {
  return std::ranges::any_of(std::array{".vtp", ".mrk.json", ".swc", ".graphml"},
                             [&](const char* ending) { return has_ending(path, ending); });
}

void check_convertible(const fs::path& source, const fs::path& target) {
  const auto refuse = [&](const Message& advice) {
    throw usage_error("cannot convert {} to {}; {}", source.string(), target.string(), advice);
  };
  if (has_ending(source, ".json") && !is_graph_export(target))
    refuse("a graph can become .vtp, .mrk.json, .swc or .graphml");
  if (has_ending(target, ".stl") || has_ending(target, ".ply")) refuse(worded("use <mesh()> for a surface"));
  if (is_graph_export(target) && extension_of(source))
    refuse(worded(
        "give the graph.json that <analyze()> or <graph()> makes of it, or use <mesh()> for a surface"));
}

/// This and the next return a remark on what they wrote.
std::string convert_graph(const Graph& graph, const fs::path& staged, const PointLists& roots,
                          Report& report) {
  const SwcCuts cuts = export_graph(graph, staged, points_in(graph, worded("<roots>"), roots));
  report.count("branches", std::ssize(graph.branches)).text("units", name(graph.units));
  std::string remark = fmt::format("branches: {}, units: {}", graph.branches.size(), name(graph.units));
  if (!has_ending(staged, ".swc")) return remark;
  report.count("loops_cut", cuts.loops).count("crossings_cut", cuts.crossings);
  remark += fmt::format(", loops cut: {}", cuts.loops);
  if (cuts.crossings > 0) remark += fmt::format(", crossings cut: {}", cuts.crossings);
  return cuts.loops + cuts.crossings > 0 ? remark + "; its header says where" : remark;
}

std::string convert_labels(const Image& labels, const fs::path& source, const fs::path& staged,
                           Report& report) {
  try {
    const Index segments = write_segmentation(labels, staged);
    report.count("segments", segments);
    return fmt::format("segments: {}", segments);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw input_error("cannot convert {}: {}", source.string(), error.what());
  }
}

}  // namespace

SwcCuts export_graph(const Graph& graph, const fs::path& path, const std::vector<Vec3>& roots) {
  if (!is_graph_export(path)) {
    throw usage_error(
        "cannot write a graph to {}; end its name with .json, .vtp, .mrk.json, .swc or .graphml",
        path.string());
  }
  if (has_ending(path, ".vtp")) write_centerlines_vtp(graph, path);
  if (has_ending(path, ".mrk.json")) write_markups(graph, path);
  if (has_ending(path, ".graphml")) write_graphml(graph, path);
  if (!has_ending(path, ".swc")) return {};
  return write_swc(graph, measure_graph(Context({.threads = 1}), graph, {.roots = roots}), path);
}

Report convert_file(const Session& session, const fs::path& source, const fs::path& target,
                    const PointLists& roots) {
  check_convertible(source, target);
  if (!roots.empty() && !has_ending(target, ".swc"))
    throw usage_error("<roots> applies only to a .swc file; leave it out");
  Report report;
  report.text("output", target.string());
  if (!is_graph_export(target) && !has_ending(target, ".seg.nrrd")) {
    ImageOutput output(session, target);
    output.stage(session.read(source));
    output.commit();
    return report;
  }
  OutputFolder folder = session.output_file(target);
  if (is_graph_export(target)) session.refuse_image_options("a graph");
  const fs::path staged = folder.stage(target.filename());
  const std::string remark = is_graph_export(target)
                                 ? convert_graph(read_graph(source), staged, roots, report)
                                 : convert_labels(session.read(source), source, staged, report);
  folder.commit();
  session.note(fmt::format("wrote {} ({})", target.string(), remark));
  return report;
}

}  // namespace tubula
