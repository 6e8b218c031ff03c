#pragma once

#include "tubula/graph/measures.hpp"

namespace tubula {

/// Fills in the findings, and each branch's narrowing. `grain` is the size of a voxel.
void find_lesions(const Context& context, const Graph& graph, double grain, Measures& measures);

}  // namespace tubula
