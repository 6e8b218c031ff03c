#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/segment/airway_lumen.hpp"

namespace tubula::airway {

/// The airways that one seed leads to.
struct Tree {
  Index3 seed;
  std::vector<Limb> limbs;  ///< Without the throat, which ends the trachea.
  LumenMask reached;        ///< With it.
  float lung_length = 0;    ///< How much of the limbs runs through lung.
};

Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed);

}  // namespace tubula::airway
