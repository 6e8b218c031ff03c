#pragma once

#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// The stenoses and aneurysms of a graph whose branches have been measured. `grain` is the size of a voxel.
std::vector<Finding> find_lesions(const Context& context, const Graph& graph, const Measures& measures,
                                  double grain);

}  // namespace tubula
