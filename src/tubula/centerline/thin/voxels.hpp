#pragma once

#include "tubula/centerline/thin/schedule.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/filters/binary/voxel_list_backend.hpp"

namespace tubula {

/// A set voxel, with all that a pass asks about it besides its neighbours.
struct ThinVoxel {
  static constexpr Index kDeepest = 0xFFFF;

  Word bit_position : 44;
  Word parities : 3;  ///< Of x, y and z.
  Word is_tip : 1;
  Word depth : 16;  ///< Ticks to the nearest voxel that is unset or outside the image.

  constexpr Index position() const { return static_cast<Index>(bit_position); }
  constexpr bool within_reach(const Peel& peel) const { return static_cast<Index>(depth) <= peel.reach; }
};

/// The set voxels, from the `list` of their offsets. `distances` is the mask's distance transform in ticks.
template <class Loops>
Buffer<ThinVoxel> describe_voxels(const Loops& loops, const BitGrid& bits, const Buffer<Index>& list,
                                  const float* distances, const ThinSchedule& schedule) {
  Buffer<ThinVoxel> described(loops.context, list.size());
  const Index* offsets = list.data();
  ThinVoxel* voxels = described.data();
  loops.for_each("describe voxels", list.size(), [=] TUBULA_LOOP_BODY(Index item) {
    const Index3 voxel = Grid<const float>{distances, bits.size}.voxel(offsets[item]);
    const float distance = distances[offsets[item]];
    Index depth = distance < ThinVoxel::kDeepest ? static_cast<Index>(distance) : Index{ThinVoxel::kDeepest};
    for (int axis = 0; axis < schedule.dimension; ++axis) {
      const Index steps = 2 * voxel[axis] < bits.size[axis] ? voxel[axis] + 1 : bits.size[axis] - voxel[axis];
      if (steps * schedule.spacing[axis] < depth) depth = steps * schedule.spacing[axis];
    }
    voxels[item] = {static_cast<Word>((bits.row(voxel.y, voxel.z) - bits.words) * kWordBits + voxel.x),
                    static_cast<Word>((voxel.x & 1) | (voxel.y & 1) << 1 | (voxel.z & 1) << 2), 0,
                    static_cast<Word>(depth)};
  });
  return described;
}
TUBULA_LOOPS_ON_GPU(describe_voxels);

}  // namespace tubula
