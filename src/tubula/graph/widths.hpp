#pragma once

// Widths of dark vessels in a photograph, from grey-value profiles across them.

#include "tubula/filters/plane.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// Gives every sample of a 2D network a section, for `fit_to_sections`, and cuts off tips that lie in none.
/// The samples' radii are rough distances to an unset pixel. `channel` is on the context's device, and
/// `mapping` leads to its pixels.
void measure_widths(const Context& context, const Channel& channel, const PlaneMapping& mapping,
                    Network& network);

}  // namespace tubula
