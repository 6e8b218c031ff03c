#include "cli/analysis_output.hpp"

#include <fmt/core.h>

namespace tubula::cli {

Report deliver(const Session& session, const Analysis& analysis, OutputFolder& folder,
               const std::filesystem::path& path, const std::optional<Source>& source,
               const std::string& label) {
  write_results(analysis, folder, source);
  for (const std::string& warning : analysis.warnings) session.note(label + "warning: " + warning);
  const Graph& graph = analysis.graph;
  session.note(fmt::format("{}wrote {} branch{}, {:.1f} {} in all, to {}", label, graph.branches.size(),
                           graph.branches.size() == 1 ? "" : "es", graph.total_length(), name(graph.units),
                           path.string()));
  return Report(summary_of(analysis, source)).text("output", path.string());
}

}  // namespace tubula::cli
