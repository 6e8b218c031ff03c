#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/segment/airway_lumen.hpp"

namespace tubula::airway {

/// Growth with leak control. Each path of a front from `seed` is cut square to its own direction, and kept as
/// far as those cuts show an airway. Parents come before their children. `lumen` starts empty and receives
/// the limbs.
std::vector<Limb> grow_limbs(const Context& context, const Scan& scan, const Index3& seed, LumenMask& lumen);

}  // namespace tubula::airway
