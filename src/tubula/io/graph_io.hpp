#pragma once

#include <filesystem>

#include "tubula/core/graph.hpp"

namespace tubula {

/// Reads a graph.json file of any version. Unknown fields are ignored, and so are the measures, which follow
/// from the points.
Graph read_graph(const std::filesystem::path& path);

/// Writes a graph.json file, with six decimals. An existing file is replaced, and only by a complete one.
void write_graph(const Graph& graph, const std::filesystem::path& path);

}  // namespace tubula
