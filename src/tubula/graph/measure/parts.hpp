// The parts of `measure` that have files of their own.
#pragma once

#include <optional>
#include "tubula/core/graph.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {

/// The box-counting dimension of the centerlines, with boxes of two voxels or more. Nothing if the graph is
/// too small for three sizes of box, or is not finite.
std::optional<double> box_dimension(const Graph& graph, double voxel);

/// `here` are the arms at the node, and `inlet` is the parent's, or -1 at a root.
JunctionMeasures measure_branching(Index node, std::span<const int> here, int inlet,
                                   const std::vector<Arm>& arms);

/// `vessels` tells which of the arms belong together.
JunctionMeasures measure_crossing(Index node, std::span<const int> here, const Meetings& vessels,
                                  const std::vector<Arm>& arms);

}  // namespace tubula
