#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// A lone path that is shorter than its radius may be a ball, or a short piece between two flat faces.
enum class Stubs { drop, keep };

/// With `Stubs::keep`, only those of a voxel or so. Returns whether it removed any.
bool drop_stubs(Network& network, Stubs stubs);

/// Removes what thinning adds to a vessel tree: spurs that barely leave their parent, stubs that are no
/// longer than they are wide, and links between junctions that lie inside each other. Returns whether it
/// changed any.
bool simplify(Network& network, Stubs stubs = Stubs::drop);

}  // namespace tubula
