#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/segment/airway_lumen.hpp"

namespace tubula::airway {

/// The airways that one seed leads to.
struct Tree {
  Index3 seed;
  std::vector<Limb> limbs;
  LumenMask reached;
  float lung_length = 0;  ///< How much of the limbs runs through lung.

  /// How much of that lies beyond a place, seen from the seed.
  float lung_beyond(const Scan& scan, const Vec3f& place) const;

  /// The limbs up to the larynx. The way to the head is the wide limb that starts at the seed and leads to no
  /// lung; it keeps no branches.
  std::vector<Limb> without_throat(const Scan& scan) const;
};

Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed);

}  // namespace tubula::airway
