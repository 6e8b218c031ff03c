#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Removes what thinning adds to a vessel tree: spurs that barely leave their parent, stubs that are no
/// longer than they are wide, and links between junctions that lie inside each other. Returns whether it
/// changed any.
bool simplify(Network& network);

}  // namespace tubula
