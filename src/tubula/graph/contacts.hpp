#pragma once

#include "tubula/filters/vessel_limits.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// Parts vessels that only touch. A line from one to the other goes through a dip in brightness, as it does
/// in a narrowing. It is cut if it meets both from the side, or one in a hairpin; and, where that opens a
/// loop, if it meets one from the side or the dip is too broad for blur to explain. A sharp fold to another
/// brightness is cut too. The network has been measured. In 2D, where vessels cross, it stays as it is.
void cut_contacts(const Context& context, const SectionImage& image, const VesselLimits& limits,
                  Network& network);

}  // namespace tubula
