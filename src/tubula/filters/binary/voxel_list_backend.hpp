#pragma once

#include <cstdint>

#include "tubula/filters/binary/bits.hpp"
#include "tubula/filters/binary/numbered_mask.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

template <class Loops>
PrefixSums count_by_word(const Loops& loops, const BitGrid& bits) {
  const Word* words = bits.words;
  return loops.prefix_sums("count voxels", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    return words[word] == 0 ? 0 : count_bits(words[word]);
  });
}
TUBULA_LOOPS_ON_GPU(count_by_word);

template <class Loops>
void list_offsets(const Loops& loops, const NumberedGrid& mask, Index* offsets) {
  loops.for_each("list voxels", mask.bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    if (mask.bits.words[word] == 0) return;
    const Index first = mask.bits.first_offset(word);
    Index* entry = offsets + mask.before[word];
    for_each_bit(mask.bits.words[word], [&](int bit) { *entry++ = first + bit; });
  });
}
TUBULA_LOOPS_ON_GPU(list_offsets);

template <class Loops>
void gather_values(const Loops& loops, const float* image, const Buffer<Index>& offsets, float* values) {
  const Index* offset = offsets.data();
  loops.for_each("gather", offsets.size(),
                 [=] TUBULA_LOOP_BODY(Index item) { values[item] = image[offset[item]]; });
}
TUBULA_LOOPS_ON_GPU(gather_values);

struct MaskEdit {
  enum class Kind { read, set, intersect };
  Kind kind;
  Index count;
  std::uint8_t* target;
  const std::uint8_t* source;
  const Index* offsets;
};

template <class Loops>
void edit_mask(const Loops& loops, const MaskEdit& edit) {
  switch (edit.kind) {
    case MaskEdit::Kind::read:
      return loops.for_each("read voxels", edit.count,
                            [=] TUBULA_LOOP_BODY(Index i) { edit.target[i] = edit.source[edit.offsets[i]]; });
    case MaskEdit::Kind::set:
      return loops.for_each("set voxels", edit.count, [=] TUBULA_LOOP_BODY(Index i) {
        store_relaxed<std::uint8_t>(edit.target[edit.offsets[i]], 1);
      });
    case MaskEdit::Kind::intersect:
      return loops.for_each("intersect masks", edit.count,
                            [=] TUBULA_LOOP_BODY(Index i) { edit.target[i] &= edit.source[i]; });
  }
}
TUBULA_LOOPS_ON_GPU(edit_mask);

}  // namespace tubula
