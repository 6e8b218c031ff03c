#pragma once

#include "tubula/filters/vessel_limits.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// Removes what the latest sections do not show to be vessels: tails and side branches that run into plates
/// or balls, shortcuts between touching walls, and pieces that are faint throughout.
void drop_unsupported(const Context& context, Network& network, const VesselLimits& limits);

}  // namespace tubula
