// Times `measure_graph` on the graph of a 2D mask or a 3D scan.

#include "common.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::bench {
namespace {

json time_measures(const Context& context, const Image& image, const json& request) {
  const Analysis analysis =
      image.geometry().dimension() == 2 ? analyze_mask(context, image) : analyze(context, image);
  json report =
      measure(context, request, [&] { measure_graph(context, analysis.graph, {.mask = analysis.mask}); });
  // The context's peak is the analysis's.
  report["peak_memory"] = 0;
  report["branches"] = analysis.graph.branches.size();
  report["length"] = analysis.graph.total_length();
  return report;
}

const Job kMeasuresJob("measures", time_measures);

}  // namespace
}  // namespace tubula::bench
