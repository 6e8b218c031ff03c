#pragma once

#include <string>
#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// For each branch its own name, or that of the last named one above it with the forks since, as in "RUL+2".
/// Empty if there is none.
std::vector<std::string> bronchus_names(const Graph& graph, const Measures& measures);

}  // namespace tubula
