// Times `analyze` from a volume in host memory to the graph, the mask and the overview in host memory.

#include "tubula/pipeline/analyze.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    Graph graph;
    bench::json report = bench::measure(context, request, [&] { graph = analyze(context, volume).graph; });
    report["branches"] = graph.branches.size();
    report["length"] = graph.total_length();
    return report;
  });
}
