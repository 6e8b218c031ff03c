#pragma once

// On the CPU, a pass whose result is not kept beside its input goes through a large volume slab by slab, and
// so needs no second one.

#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// The slices from `begin` up to, but not including, `end`.
struct Slab {
  Index begin;
  Index end;

  Slab widened(Index slices) const { return {begin - slices, end + slices}; }
};

/// They cover the volume, and each starts at an even slice. There is only one on a GPU, on an overflow
/// context, and for a small image.
std::vector<Slab> slabs_of(const Context& context, const Geometry& geometry);

/// Some slices of a host volume.
struct SlabImage {
  Image image;
  Index first = 0;  ///< The number in the volume of its first slice.

  /// Those of the slab that it has. They are not copied.
  SlabImage within(const Slab& slab) const;
  void copy_into(const Context& context, Image& volume) const;
};

}  // namespace tubula
