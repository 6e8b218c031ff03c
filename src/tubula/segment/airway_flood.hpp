#pragma once

#include "tubula/segment/airway_lumen.hpp"

namespace tubula::airway {

/// Adds the limbs that a threshold reaches from `lumen`, each with the highest threshold that stays clear of
/// a leak there. These are the stubs that are too short for their cuts to bear them out, and what lies behind
/// a stretch of uneven wall. `lumen` must hold `limbs`, and gets the new ones too.
void add_flooded_limbs(const Scan& scan, std::vector<Limb>& limbs, LumenMask& lumen);

}  // namespace tubula::airway
