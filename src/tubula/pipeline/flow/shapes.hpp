#pragma once

// What a surface is made from.

#include "tubula/pipeline/analyze.hpp"
#include "tubula/surface/vessel/vessel_surface.hpp"

namespace tubula {

inline constexpr const char* kWithoutMask =
    "there is no mask that belongs to the graph, so the surface is of round tubes";

/// These branches with their sacs. All nodes are still there.
Graph with_only(const Graph& graph, const std::vector<Index>& branch_ids);

/// Of a connected graph, whose unused nodes do not count.
Index loops_in(const Graph& tree);

/// Of a part of a result's graph. `host` is a CPU context, and `scan` may be empty.
VesselShape shape_of(const Context& host, const Analysis& analysis, Graph part, const Image& scan);

/// Throws an input error for a 2D image.
void require_volume(int dimension);

}  // namespace tubula
