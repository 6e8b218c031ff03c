#pragma once

#include "tubula/core/graph.hpp"

namespace tubula {

/// A branch as it leaves one of its nodes. The arms of branch b are numbered 2b and 2b + 1.
struct Arm {
  Vec3 direction;
  double diameter = 0;
  Index branch = 0;  ///< Its id in the tables, which differs where a vessel is measured across its borders.
};

inline Index node_of_arm(const Graph& graph, int arm) {
  return graph.branches[arm / 2].nodes[arm % 2];
}

}  // namespace tubula
