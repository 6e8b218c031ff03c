#pragma once

#include "tubula/graph/network.hpp"

namespace tubula {

/// Removes side branches that end less than `length` beyond their parent's wall, as noise that touches a
/// vessel does. A vessel that ends in several keeps the longest. Returns whether it removed any.
bool drop_twigs(Network& network, float length);

/// Drops the side branches that a rough wall leaves on a wide vessel: short ones with no section of
/// their own.
void drop_unmeasured_twigs(Network& network);

}  // namespace tubula
