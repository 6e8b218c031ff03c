#pragma once

#include <vector>

#include "tubula/graph/measures.hpp"
#include "tubula/graph/vessels.hpp"

namespace tubula {

/// The stenoses that are so tight that their vessel comes in two pieces, whose free ends face each other.
std::vector<Finding> find_gaps(const Graph& graph, const std::vector<Vessel>& vessels, double grain);

}  // namespace tubula
