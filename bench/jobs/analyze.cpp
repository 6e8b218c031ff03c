// Times `analyze` from a scan or a mask in host memory to the graph, the mask and the overview there.

#include "tubula/pipeline/analyze.hpp"

#include "common.hpp"

namespace tubula::bench {
namespace {

json time_analysis(const Context& context, const Image& volume, const json& request) {
  Graph graph;
  const auto work = [&] {
    graph = (request.value("mask", false) ? analyze_mask(context, volume) : analyze(context, volume)).graph;
  };
  json report = measure(context, request, work);
  report["branches"] = graph.branches.size();
  report["length"] = graph.total_length();
  report["stages"] = stages_of(work);
  return report;
}

const Job kAnalyzeJob("analyze", time_analysis);

}  // namespace
}  // namespace tubula::bench
