#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/segment/airway/lumen.hpp"

namespace tubula::airway {

/// In mm of airway inside lung: enough to be sure that a tree is the bronchial one.
inline constexpr float kSureLung = 100;

/// The airways that one seed leads to.
struct Tree {
  Index3 seed;
  std::vector<Limb> limbs;  ///< Parents come before their children.
  LumenMask reached;
  float lung_length = 0;  ///< How much of the limbs runs through lung. None, unless they fork there.
};

/// Growth with leak control. Each path of a front from `seed` is cut square to its own direction, and kept as
/// far as those cuts show an airway.
Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed, const Lid& lid);

/// The same, but it stops once it has the wide airways and is sure of the lung.
Tree scout_tree(const Context& context, const Scan& scan, const Index3& seed);

}  // namespace tubula::airway
