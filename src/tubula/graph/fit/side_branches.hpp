#pragma once

// Inside a thick trunk, the skeleton of a thin branch says little. So the trunk is fitted as one line without
// its side branches, and each is then continued straight to that line.

#include <vector>

#include "tubula/graph/fit/node_placement.hpp"

namespace tubula {

/// Of the paths at a junction, the radius of the widest side branch, if all but two are such.
std::optional<float> side_branch_radius(const Network& network, Ends ends);

/// Takes the side branches off, and gives the first sample of each its `Sample::dock`. Returns the path of
/// each one's trunk, by that number.
std::vector<int> undock_side_branches(Network& network, const std::vector<Core>& cores);

void dock_side_branches(Network& network, const std::vector<int>& trunks);

}  // namespace tubula
