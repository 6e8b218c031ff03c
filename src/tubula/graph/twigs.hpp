#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Removes side branches that end less than `length` beyond their parent's wall, as noise that touches a
/// vessel does. A vessel that ends in several keeps the longest. Returns whether it removed any.
bool drop_twigs(Network& network, float length);

/// Drops the side branches that a rough wall leaves on a wide vessel: short ones with no section of
/// their own.
void drop_unmeasured_twigs(Network& network);

/// Thinning leaves twigs toward the edges of a flat lumen, and into each bump or sac. None of their sections
/// is a tube of its own, which those of a branch are. Returns whether it removed any.
bool drop_wall_twigs(Network& network, const SectionImage& image);

}  // namespace tubula
