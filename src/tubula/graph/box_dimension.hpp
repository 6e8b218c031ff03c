#pragma once

#include <optional>

#include "tubula/core/graph.hpp"

namespace tubula {

/// The box-counting dimension of the centerlines, with boxes of two voxels or more. Nothing if the graph is
/// too small for three sizes of box, or is not finite.
std::optional<double> box_dimension(const Graph& graph, double voxel);

}  // namespace tubula
