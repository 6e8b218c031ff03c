#pragma once

#include "tubula/segment/airway_tree.hpp"

namespace tubula::airway {

/// The way from a tree's first fork toward the head. It is a bronchus if the tree holds no trachea.
struct Trachea {
  std::vector<Ring> rings;  ///< From the carina up, to the larynx or as far as the tree goes.
  Lid larynx;               ///< It covers nothing if the way ends before.

  const Vec3f& middle() const { return rings[rings.size() / 2].centre; }
  const Vec3f& top() const { return rings.back().centre; }
  bool holds(const Vec3f& place) const;
};

/// Reads it from the shape of a tree that runs through lung. Neither the seed nor the scan's axes matter.
Trachea trachea_of(const Scan& scan, const Tree& tree);

}  // namespace tubula::airway
