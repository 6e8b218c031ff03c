// Times `analyze` from a scan or a mask in host memory to the graph, the mask and the overview there.

#include "tubula/pipeline/analyze.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    Graph graph;
    const auto work = [&] {
      graph = (request.value("mask", false) ? analyze_mask(context, volume) : analyze(context, volume)).graph;
    };
    bench::json report = bench::measure(context, request, work);
    report["branches"] = graph.branches.size();
    report["length"] = graph.total_length();
    report["stages"] = bench::stages_of(work);
    return report;
  });
}
