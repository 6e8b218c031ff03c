// How the vessels of a retina bend. They are followed in steps of a given length.
#pragma once

#include <optional>

#include "tubula/core/graph.hpp"

namespace tubula::retina {

/// Two vessels that meet at their tips, or the daughters of a fork whose parent was missed, are traced as one
/// line. It would pass for the most tortuous of all.
Graph cut_at_corners(Graph lines, double step);

/// Of Grisan and others (IEEE TMI 27(3), 2008), over the stretches that each bend one way.
std::optional<double> tortuosity_density(const Branch& vessel, double step);

}  // namespace tubula::retina
