#pragma once

#include "tubula/core/vector.hpp"

namespace tubula {

/// Thinning counts lengths in ticks. This many make the finest spacing.
inline constexpr Index kTicksPerVoxel = 100;

inline constexpr int kSubfields = 4;

/// One pass. It peels voxels within `reach` whose neighbour at `side` (-1 or 1) along `axis` is unset.
struct Peel {
  int axis = 0;
  int side = 0;
  Index reach = 0;
  int dimension = 3;

  /// The turn of a voxel in this pass, given the parities of its x, y and z as bits 0 to 2. Peeled voxels
  /// never lie directly behind one another, so those that share the other two parities do not touch and can
  /// go at once.
  constexpr int subfield(int parities) const { return (parities | parities << 3) >> (axis + 1) & 3; }
};

/// The order of passes. Each axis is peeled from both sides once per its spacing, so that the surface moves
/// inward equally fast in millimetres on all axes. Passes alone would wear a shape down as a cube does, which
/// shortens thick tubes and leaves ridges that turn into spurs; the growing reach keeps the wear round.
struct ThinSchedule {
  int dimension = 3;
  Index3 spacing;  ///< In ticks.
  /// Only the turns that fall due from this tick on, and before `until`, are taken.
  Index from = 0;
  Index until = INT64_MAX;

  /// When an axis has its first turn.
  constexpr Index first_due(int axis) const {
    return spacing[axis] / 2 + (from + spacing[axis] - 1 - spacing[axis] / 2) / spacing[axis] * spacing[axis];
  }

  /// Calls `peel_both_sides(first, second)` until it has said for every axis in a row that it deleted nothing
  /// and found nothing out of reach.
  template <class PeelBothSides>
  constexpr void run(const PeelBothSides& peel_both_sides) const {
    const int all_axes = (1 << dimension) - 1;
    Index3 due{first_due(0), first_due(1), first_due(2)};
    for (int idle_axes = 0; idle_axes != all_axes;) {
      int axis = dimension - 1;
      for (int other = axis - 1; other >= 0; --other) {
        if (due[other] < due[axis]) axis = other;
      }
      if (due[axis] >= until) return;
      const Index reach = due[axis] + kTicksPerVoxel;
      due[axis] += spacing[axis];
      if ((idle_axes >> axis & 1) != 0) continue;
      const bool busy = peel_both_sides(Peel{axis, 1, reach, dimension}, Peel{axis, -1, reach, dimension});
      idle_axes = busy ? 0 : idle_axes | 1 << axis;
    }
  }
};

}  // namespace tubula
