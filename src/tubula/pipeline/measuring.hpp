#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// The last step of every route: gives the graph its roots and the record of its image, rounds it as
/// graph.json will, and fills in `Analysis::measures`. It warns of a root outside the image.
void add_measures(const Context& context, Analysis& analysis, const std::vector<Vec3>& roots = {});

}  // namespace tubula
