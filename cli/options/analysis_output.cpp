#include "cli/options/analysis_output.hpp"

#include <fmt/core.h>

#include "tubula/core/error.hpp"

namespace tubula::cli {

std::vector<Vec3> points_in(const Graph& graph, std::string_view option, const PointLists& lists) {
  std::vector<Vec3> points;
  for (const std::vector<double>& list : lists) {
    if (list.size() == 2 && graph.dimension == 3 && !graph.nodes.empty())
      throw Error(ErrorKind::usage, fmt::format("{} has 2 numbers but the graph is 3D; give X,Y,Z", option));
    points.push_back({list[0], list[1], list.size() == 3 ? list[2] : 0});
  }
  return points;
}

void ReportOption::declare(Arguments& arguments) {
  arguments.flag("--no-report", "Do not write report.html", skipped_);
}

ReportRequest ReportOption::for_input(const std::filesystem::path& input) const {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(input, ignored);
  return {.wanted = wanted(), .title = is_folder ? "" : input.filename()};
}

Report deliver(const Session& session, const Analysis& analysis, ResultFolder& folder,
               const std::filesystem::path& path, const ReportRequest& report,
               const std::optional<Source>& source, const std::string& label) {
  write_results(analysis, folder, report, source);
  for (const std::string& warning : analysis.warnings)
    session.note(fmt::format("{}warning: {}", label, warning));
  const Graph& graph = analysis.graph;
  session.note(fmt::format("{}wrote {} branch{}, {:.1f} {} in all, to {}", label, graph.branches.size(),
                           graph.branches.size() == 1 ? "" : "es", graph.total_length(), name(graph.units),
                           path.string()));
  return Report(summary_of(analysis, source)).text("output", path.string());
}

}  // namespace tubula::cli
