#pragma once

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// The last step of every route: fills in `Analysis::measures`, and warns of a root outside the image.
void add_measures(const Context& context, Analysis& analysis, const std::vector<Vec3>& roots = {});

}  // namespace tubula
