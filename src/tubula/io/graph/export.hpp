#pragma once

#include <filesystem>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// Makes the graph what writing and reading it would, so that both give the same measures.
void round_as_stored(const Context& context, Graph& graph);

/// VTK PolyData: a polyline per branch with its `branch_id`, and a `radius` at each point. Labels, names
/// and the sections' widths are added if the graph has them.
void write_centerlines_vtp(const Graph& graph, const std::filesystem::path& path);

}  // namespace tubula
