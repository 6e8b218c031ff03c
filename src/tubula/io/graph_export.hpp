#pragma once

#include <filesystem>
#include <string>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// A row per branch. The column `units` gives the unit of every length in its row.
std::string branches_csv(const Graph& graph, const Measures& measures);
void write_branches_csv(const Graph& graph, const Measures& measures, const std::filesystem::path& path);

/// A row per node of the kind junction, with the same `units` column.
std::string junctions_csv(const Graph& graph, const Measures& measures);
void write_junctions_csv(const Graph& graph, const Measures& measures, const std::filesystem::path& path);

/// VTK PolyData: a polyline per branch with its `branch_id`, and a `radius` at each point.
void write_centerlines_vtp(const Graph& graph, const std::filesystem::path& path);

}  // namespace tubula
