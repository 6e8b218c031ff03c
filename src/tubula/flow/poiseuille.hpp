#pragma once

// Steady, laminar flow through a network of rigid, round tubes. Lengths are in mm, flows in mL/s, pressures
// in mmHg, resistances in mmHg s/mL, and shear stresses in Pa.

#include <optional>
#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

/// At most one of `inflow` and `pressure` is given. With neither, the inflow is that at which Murray's law
/// gives the outlets a wall shear of 1 Pa.
struct FlowConditions {
  std::optional<double> inflow;    ///< Through all inlets together.
  std::optional<double> pressure;  ///< At each inlet, above that beyond the outlets' resistances.
  /// Of all outlets in parallel. By default it takes 100 mmHg to drive that inflow through them.
  std::optional<double> resistance;
  double viscosity = 4;   ///< In mPa s.
  double density = 1.06;  ///< In g/mL. Only a pulse would feel it.
};

struct BranchFlow {
  Index upstream_node = 0;
  Index downstream_node = 0;
  double resistance = 0;
  double inertance = 0;  ///< In mmHg s²/mL.
  double flow = 0;       ///< Never negative.
  double pressure = 0;   ///< At the upstream node.
  double pressure_drop = 0;
  double wall_shear = 0;  ///< The mean along its length.
  double max_wall_shear = 0;
};

struct NetworkFlow {
  std::vector<BranchFlow> branches;        ///< In the graph's order.
  std::vector<double> outlet_resistances;  ///< In the outlets' order.
  double inflow = 0;
  double pressure = 0;    ///< At the inlets.
  double resistance = 0;  ///< Of all outlets in parallel.
};

/// Throws a usage error unless they can be met.
void check(const FlowConditions& conditions);

/// `inlets` and `outlets` are free ends of a connected graph in mm, and its other ends are closed. An
/// outlet's conductance goes with the cube of its branch's mean diameter (Murray, PNAS 12(3), 1926). The
/// radius changes linearly between a branch's points, and loops are welcome.
NetworkFlow solve_flow(const Graph& graph, const std::vector<Index>& inlets,
                       const std::vector<Index>& outlets, const FlowConditions& conditions = {});

}  // namespace tubula
