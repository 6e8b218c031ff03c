#pragma once

#include "tubula/core/graph.hpp"

namespace tubula {

/// Throws a usage error unless each branch joins existing nodes and has a radius for each of its points.
void check_consistent(const Graph& graph);

}  // namespace tubula
