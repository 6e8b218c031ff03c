#pragma once

#include "tubula/graph/hierarchy.hpp"

namespace tubula {

/// `here` are the arms at the node, and `inlet` is the parent's, or -1 at a root.
JunctionMeasures measure_branching(Index node, std::span<const int> here, int inlet,
                                   const std::vector<Arm>& arms);

/// `vessels` tells which of the arms belong together.
JunctionMeasures measure_crossing(Index node, std::span<const int> here, const Meetings& vessels,
                                  const std::vector<Arm>& arms);

}  // namespace tubula
