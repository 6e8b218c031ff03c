#pragma once

// In a 2D image, one vessel can pass over another. Where it does is a node, but no fork.

#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

struct Network;

/// For each node, whether it is a crossing: four branches meet, and each goes on nearly straight in the one
/// opposite. All false in 3D.
std::vector<bool> find_crossings(const Graph& graph);

/// Thinning turns a crossing into two forks and a short link. This makes them one node, where the two
/// vessels' axes meet. Paths must be sampled about once a pixel. Returns whether it merged any; never in 3D.
bool merge_crossings(Network& network);

}  // namespace tubula
