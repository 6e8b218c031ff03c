#pragma once

#include <vector>

#include "tubula/segment/tubes/ridge_points.hpp"

namespace tubula {

/// The numbers of the cuts of one scale that lie in runs with enough evidence of a vessel. `sections` holds
/// one for each cut.
std::vector<Index> cuts_in_runs(const Context& context, const SectionImage& image, const RidgePoints& scale,
                                const Section* sections);

}  // namespace tubula
