#pragma once

#include "tubula/core/graph.hpp"

namespace tubula {

/// Files give lengths to six decimals.
inline constexpr double kStoredPrecision = 1e-6;

/// Throws a usage error unless each branch joins existing nodes and has a section for each of its points.
void check_consistent(const Graph& graph);

/// Whether two total lengths differ by no more than storing a graph can cause.
bool same_length(double a, double b);

}  // namespace tubula
