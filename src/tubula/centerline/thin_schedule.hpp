#pragma once

#include <cstdint>

#include "tubula/core/vector.hpp"

namespace tubula {

inline constexpr int kSubfields = 4;

/// One pass, in the image's own axes. It peels the voxels whose neighbour at `side` (-1 or 1) along `axis` is
/// unset.
struct Peel {
  int axis = 0;
  int side = 0;
  int slow_axis = 0;  ///< With the next, the two axes across `axis`.
  int fast_axis = 0;
  int flipped_parities = 0;

  /// The turn of a voxel in this pass, given the parities of its x, y and z as bits 0 to 2. Peeled voxels
  /// never lie directly behind one another, so those that share a turn do not touch and can be deleted at
  /// once.
  constexpr int subfield(int parities) const {
    parities ^= flipped_parities;
    return (parities >> slow_axis & 1) * 2 + (parities >> fast_axis & 1);
  }
};

constexpr int parities_of(const Index3& voxel) {
  return static_cast<int>((voxel.x & 1) | (voxel.y & 1) << 1 | (voxel.z & 1) << 2);
}

/// The order of passes. An axis is peeled from both sides once per period, which is in proportion to its
/// spacing, so the surface moves inward equally fast in millimetres on all axes.
///
/// Only this order and the subfields depend on the orientation. They are set out in canonical axes and mapped
/// to the image's, which gives the canonical image's skeleton without a copy.
struct ThinSchedule {
  int dimension = 3;
  Vector3<int> image_axis;  ///< These three are by canonical axis.
  Vector3<int> first_side;
  Index3 period;
  int flipped_parities = 0;  ///< By image axis: where the canonical index has the other parity.

  /// Calls `peel_both_sides(first, second)`, which says whether it deleted a voxel, until no axis does.
  template <class PeelBothSides>
  constexpr void run(const PeelBothSides& peel_both_sides) const {
    const int all_axes = (1 << dimension) - 1;
    Index3 due = period / Index{2};
    for (int idle_axes = 0; idle_axes != all_axes;) {
      int axis = dimension - 1;
      for (int other = axis - 1; other >= 0; --other) {
        if (due[other] < due[axis]) axis = other;
      }
      due[axis] += period[axis];
      if ((idle_axes >> axis & 1) != 0) continue;
      idle_axes = peel_both_sides(peel(axis, 1), peel(axis, -1)) ? 0 : idle_axes | 1 << axis;
    }
  }

  constexpr Peel peel(int axis, int side) const {
    return {image_axis[axis], side * first_side[axis], image_axis[(axis + 2) % 3], image_axis[(axis + 1) % 3],
            flipped_parities};
  }
};

}  // namespace tubula
