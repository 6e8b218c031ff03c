#pragma once

#include <vector>

#include "tubula/graph/measures.hpp"
#include "tubula/graph/vessels.hpp"

namespace tubula {

/// The stenoses that are so tight that their vessel comes in two pieces, of which one heads for the other.
std::vector<Finding> find_gaps(const Context& context, const Graph& graph, const std::vector<Vessel>& vessels,
                               double grain);

}  // namespace tubula
