#pragma once

// Branches that follow each other through nodes at which only two meet.

#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

/// The arm by which each branch is entered, in order.
using Chain = std::vector<int>;

struct Chained {
  /// A branch for each chain, with the label and name of its first. All nodes are still there.
  Graph graph;
  std::vector<Chain> chains;  ///< They are in the order of their lowest branches, and run the way of those.
};

/// Makes one branch of the two at each node that is `passed`. A ring keeps one of its nodes.
Chained chain_through(const Graph& graph, const std::vector<bool>& passed);

/// Which nodes are borders that a vessel just runs through: all but those at which a root lies exactly.
std::vector<bool> borders_between(const Graph& graph, const std::vector<Vec3>& roots);

}  // namespace tubula
