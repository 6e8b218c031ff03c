#pragma once

#include "tubula/segment/airway_tree.hpp"

namespace tubula::airway {

/// Adds the limbs that a threshold reaches from a tree, each with the highest threshold that stays clear of
/// a leak there. These are the stubs that are too short for their cuts to bear them out, and what lies behind
/// a stretch of uneven wall.
void add_flooded_limbs(const Scan& scan, Tree& tree);

}  // namespace tubula::airway
