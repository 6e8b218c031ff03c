#pragma once

#include "tubula/centerline/thin/schedule.hpp"
#include "tubula/filters/binary/numbered_mask.hpp"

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

/// `distances` are in ticks. They and `voxels` have an entry for each set voxel.
template <class Loops>
void describe_voxels(const Loops& loops, const NumberedGrid& mask, const float* distances,
                     const ThinSchedule& schedule, ThinVoxel* voxels) {
  loops.for_each("describe voxels", mask.bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    if (mask.bits.words[word] == 0) return;
    const Index3 first = mask.bits.first_voxel(word);
    Index number = mask.before[word];
    for_each_bit(mask.bits.words[word], [&](int bit) {
      const Index3 voxel = first + Index3{bit, 0, 0};
      const float distance = distances[number];
      Index depth =
          distance < ThinVoxel::kDeepest ? static_cast<Index>(distance) : Index{ThinVoxel::kDeepest};
      for (int axis = 0; axis < schedule.dimension; ++axis) {
        const Index steps =
            2 * voxel[axis] < mask.bits.size[axis] ? voxel[axis] + 1 : mask.bits.size[axis] - voxel[axis];
        if (steps * schedule.spacing[axis] < depth) depth = steps * schedule.spacing[axis];
      }
      voxels[number++] = {static_cast<Word>(word * kWordBits + bit),
                          static_cast<Word>((voxel.x & 1) | (voxel.y & 1) << 1 | (voxel.z & 1) << 2), 0,
                          static_cast<Word>(depth)};
    });
  });
}
TUBULA_LOOPS_ON_GPU(describe_voxels);

}  // namespace tubula
