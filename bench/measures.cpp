// Times `measure_graph` on the graph of a 2D mask or a 3D scan.

#include "common.hpp"
#include "tubula/pipeline/analyze.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& image, const bench::json& request) {
    const Analysis analysis =
        image.geometry().dimension() == 2 ? analyze_mask(context, image) : analyze(context, image);
    bench::json report = bench::measure(
        context, request, [&] { measure_graph(context, analysis.graph, {.mask = analysis.mask}); });
    report["branches"] = analysis.graph.branches.size();
    report["length"] = analysis.graph.total_length();
    return report;
  });
}
