#pragma once

#include <vector>

namespace tubula {

struct Conductor {
  static constexpr int kLow = -1;   ///< The terminal at potential 0,
  static constexpr int kHigh = -2;  ///< and that at 1.

  int from = 0;  ///< One of those, or a node.
  int to = 0;
  double conductance = 0;
};

/// The potential at each node, to nearly the precision of a double. The time grows little faster than the
/// number of conductors, however they are meshed.
std::vector<double> potentials_in(const std::vector<Conductor>& conductors, int nodes);

}  // namespace tubula
