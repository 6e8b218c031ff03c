#include "cli/analysis_output.hpp"

#include <fmt/core.h>

#include "tubula/pipeline/results.hpp"

namespace tubula::cli {

Report deliver(const Session& session, const Analysis& analysis, OutputFolder& folder,
               const std::filesystem::path& path) {
  write_results(analysis, folder);
  for (const std::string& warning : analysis.warnings) session.note("warning: " + warning);
  const Graph& graph = analysis.graph;
  session.note(fmt::format("wrote {} branch{}, {:.1f} {} in all, to {}", graph.branches.size(),
                           graph.branches.size() == 1 ? "" : "es", graph.total_length(), name(graph.units),
                           path.string()));
  return Report(summary_of(analysis)).text("output", path.string());
}

}  // namespace tubula::cli
