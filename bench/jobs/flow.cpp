// Times the steady flow through a graph that is fed at its first node.

#include "common.hpp"
#include "tubula/flow/poiseuille.hpp"
#include "tubula/io/graph_io.hpp"

namespace tubula::bench {
namespace {

json time_flow(const Context& context, const Image& /*volume*/, const json& request) {
  const Graph graph = read_graph(request.at("graph").get<std::string>());
  const std::vector<int> degrees = graph.degrees();
  std::vector<Index> outlets;
  for (Index node = 1; node < std::ssize(degrees); ++node) {
    if (degrees[node] == 1) outlets.push_back(node);
  }
  NetworkFlow network;
  json report = measure(context, request,
                        [&] { network = solve_flow(graph, {0}, outlets, {.pressure = 1, .resistance = 0}); });
  report["inflow"] = network.inflow;
  return report;
}

const Job kFlowJob("flow", time_flow);

}  // namespace
}  // namespace tubula::bench
