#include "tubula/flow/poiseuille.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/flow/circuit.hpp"
#include "tubula/flow/units.hpp"

namespace tubula {
namespace {

constexpr double kUsualWallShear = 1;  // Pa
constexpr double kUsualPressure = 100;
/// A gap has no radius. It gets this share of the branch's widest, which all but stops the flow.
constexpr double kGapRadiusShare = 1e-3;

/// The wall shear of 1 mL/s in a tube of radius 1 mm.
double unit_wall_shear(const FlowConditions& conditions) {
  return 4 * (conditions.viscosity / 1000) * kCubicMmPerMl / std::numbers::pi;
}

/// With the wall shear of 1 mL/s. The integrals over each cone are exact.
BranchFlow at_unit_flow(const Branch& branch, const FlowConditions& conditions) {
  const double least = std::max(kGapRadiusShare * std::ranges::max(branch.radii), kStoredPrecision);
  const double least_step = kStoredPrecision / static_cast<double>(branch.points.size());
  double length = 0;
  std::array<double, 3> integrals{};  // Of the radius to the powers -2, -3 and -4.
  for (std::size_t i = 1; i < branch.points.size(); ++i) {
    const double step = std::max(distance(branch.points[i - 1], branch.points[i]), least_step);
    const double a = 1 / std::max(branch.radii[i - 1], least);
    const double b = 1 / std::max(branch.radii[i], least);
    length += step;
    integrals[0] += step * a * b;
    integrals[1] += step * a * b * (a + b) / 2;
    integrals[2] += step * a * b * (a * a + a * b + b * b) / 3;
  }
  const double shear = unit_wall_shear(conditions);
  // A g/mL times a mL/s², over a mm, is 1 Pa.
  return {.upstream_node = branch.nodes[0],
          .downstream_node = branch.nodes[1],
          .resistance = 2 * shear * integrals[2] / kPascalsPerMmHg,
          .inertance = conditions.density * integrals[0] / std::numbers::pi / kPascalsPerMmHg,
          .wall_shear = shear * integrals[1] / length,
          .max_wall_shear = shear / std::pow(std::max(std::ranges::min(branch.radii), least), 3)};
}

void check_network(const Graph& graph, const std::vector<Index>& inlets, const std::vector<Index>& outlets) {
  check_consistent(graph);
  if (graph.units != Units::mm) throw input_error("flow needs lengths in mm, but the graph is in pixels");
  if (inlets.empty() || outlets.empty()) throw usage_error("flow needs an inlet and an outlet");
  std::vector<int> degrees = graph.degrees();
  for (const auto* ends : {&inlets, &outlets}) {
    for (const Index node : *ends) {
      if (node < 0 || node >= std::ssize(degrees) || std::exchange(degrees[node], 0) != 1)
        throw usage_error("node {} cannot be an inlet or outlet; give free ends, each once", node);
    }
  }
  DisjointSets pieces(graph.nodes.size());
  for (const Branch& branch : graph.branches) pieces.join(branch.nodes[0], branch.nodes[1]);
  for (const Branch& branch : graph.branches) {
    if (pieces.find(branch.nodes[0]) != pieces.find(inlets[0]))
      throw usage_error("the graph is in several pieces; give one tree");
  }
}

}  // namespace

void check(const FlowConditions& conditions) {
  if (conditions.inflow && conditions.pressure)
    throw usage_error("<inflow> and <pressure> each decide the other; give one of them");
  const auto require = [](const Message& option, std::optional<double> value, double least) {
    if (value && !(*value >= least && *value <= 1e15))
      throw usage_error("{} cannot be {}; keep it between {:g} and 1e15", option, *value, least);
  };
  require(worded("<inflow>"), conditions.inflow, 1e-15);
  require(worded("<pressure>"), conditions.pressure, 1e-15);
  require(worded("<resistance>"), conditions.resistance, 0);
  require(worded("<viscosity>"), conditions.viscosity, 1e-15);
  require(worded("<density>"), conditions.density, 0);
}

NetworkFlow solve_flow(const Graph& graph, const std::vector<Index>& inlets,
                       const std::vector<Index>& outlets, const FlowConditions& conditions) {
  check(conditions);
  check_network(graph, inlets, outlets);
  NetworkFlow network;
  std::vector<Index> last_branches(graph.nodes.size());
  for (const Branch& branch : graph.branches) {
    for (const Index node : branch.nodes) last_branches[node] = std::ssize(network.branches);
    network.branches.push_back(at_unit_flow(branch, conditions));
  }

  const auto usual_flow = [&](Index outlet) {
    // The median, since a lesion does not change the bed that its vessel feeds.
    std::vector<double> radii = graph.branches[last_branches[outlet]].radii;
    std::ranges::sort(radii);
    const double radius =
        std::max((radii[radii.size() / 2] + radii[(radii.size() - 1) / 2]) / 2, kStoredPrecision);
    return kUsualWallShear * std::pow(radius, 3) / unit_wall_shear(conditions);
  };
  double usual_inflow = 0;
  for (const Index outlet : outlets) usual_inflow += usual_flow(outlet);
  network.resistance = conditions.resistance.value_or(kUsualPressure / usual_inflow);

  // A potential is the share of the inlets' pressure that is lost, which keeps small drops exact. An outlet's
  // resistance counts as part of its branch's, so it may be 0.
  std::vector<Conductor> conductors;
  for (const BranchFlow& branch : network.branches)
    conductors.push_back({static_cast<int>(branch.upstream_node), static_cast<int>(branch.downstream_node),
                          1 / branch.resistance});
  const auto attach = [&](Index node, int terminal) -> Conductor& {
    Conductor& conductor = conductors[last_branches[node]];
    (conductor.from == node ? conductor.from : conductor.to) = terminal;
    return conductor;
  };
  for (const Index inlet : inlets) attach(inlet, Conductor::kLow);
  for (const Index outlet : outlets) {
    const double resistance =
        network.outlet_resistances.emplace_back(network.resistance * usual_inflow / usual_flow(outlet));
    attach(outlet, Conductor::kHigh).conductance =
        1 / (network.branches[last_branches[outlet]].resistance + resistance);
  }
  const std::vector<double> potentials = potentials_in(conductors, static_cast<int>(graph.nodes.size()));
  const auto lost_at = [&](int node) {
    return node == Conductor::kLow ? 0 : node == Conductor::kHigh ? 1 : potentials[node];
  };
  const auto current_in = [&](const Conductor& conductor) {
    return conductor.conductance * (lost_at(conductor.to) - lost_at(conductor.from));
  };

  double conductance = 0;
  for (const Index inlet : inlets) conductance += std::abs(current_in(conductors[last_branches[inlet]]));
  network.inflow =
      conditions.pressure ? *conditions.pressure * conductance : conditions.inflow.value_or(usual_inflow);
  network.pressure = conditions.pressure.value_or(network.inflow / conductance);

  // Where nothing flows, a branch still leads away from an inlet, and toward any other end.
  const std::vector<int> degrees = graph.degrees();
  const auto depth_of = [&](int node) {
    return node == Conductor::kLow ? -1 : node < 0 || degrees[node] == 1 ? 1 : 0;
  };
  for (std::size_t id = 0; id < conductors.size(); ++id) {
    BranchFlow& branch = network.branches[id];
    const Conductor& conductor = conductors[id];
    const double current = current_in(conductor);
    const int descent = depth_of(conductor.to) - depth_of(conductor.from);
    const bool is_reversed = descent != 0 ? descent < 0 : current < 0;
    if (is_reversed) std::swap(branch.upstream_node, branch.downstream_node);
    const bool is_closed = std::min(conductor.from, conductor.to) >= 0 && descent != 0;
    branch.flow = is_closed ? 0 : std::abs(current) * network.pressure;
    branch.pressure = network.pressure * (1 - lost_at(is_reversed ? conductor.to : conductor.from));
    branch.pressure_drop = branch.flow * branch.resistance;
    branch.wall_shear *= branch.flow;
    branch.max_wall_shear *= branch.flow;
  }
  return network;
}

}  // namespace tubula
