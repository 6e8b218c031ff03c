#pragma once

#include "tubula/compute/grid.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

/// `changes` has an entry for each x, then for each y and z. It is set where the next plane differs.
template <class Loops>
void mark_changes(const Loops& loops, const BitGrid& bits, std::uint8_t* changes) {
  loops.for_each("find changes", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    const Word here = bits.words[word];
    const Word along_x = here ^ bits.right_of(word);
    const bool along_y = here != bits.words[word + bits.row_words];
    const bool along_z = here != bits.words[word + bits.slice_words];
    if (along_x == 0 && !along_y && !along_z) return;
    const Index3 first = bits.first_voxel(word);
    if (first.y >= bits.size.y) return;
    const auto mark = [&](Index place) {
      if (load_relaxed(changes[place]) == 0) store_relaxed<std::uint8_t>(changes[place], 1);
    };
    for_each_bit(along_x, [&](int bit) {
      if (first.x + bit < bits.size.x) mark(first.x + bit);
    });
    if (along_y) mark(bits.size.x + first.y);
    if (along_z) mark(bits.size.x + bits.size.y + first.z);
  });
}
TUBULA_LOOPS_ON_GPU(mark_changes);

/// `planes` lists those of `source` that `target` takes, in the same order of axes.
template <class Loops>
void pick_planes(const Loops& loops, const Grid<const std::uint8_t>& source, const Index* planes,
                 const Grid<std::uint8_t>& target) {
  loops.for_each("pick planes", target.count(), [=] TUBULA_LOOP_BODY(Index offset) {
    const Index3 at = target.voxel(offset);
    target.data[offset] =
        source(planes[at.x], planes[target.size.x + at.y], planes[target.size.x + target.size.y + at.z]);
  });
}
TUBULA_LOOPS_ON_GPU(pick_planes);

}  // namespace tubula
