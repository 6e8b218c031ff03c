#pragma once

#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

template <class Loops>
Buffer<Index> list_offsets(const Loops& loops, const BitGrid& bits) {
  const Word* words = bits.words;
  const PrefixSums counts = loops.prefix_sums(
      "count voxels", bits.word_count(),
      [=] TUBULA_LOOP_BODY(Index word) { return words[word] == 0 ? 0 : count_bits(words[word]); });
  Buffer<Index> list(loops.context, counts.total);
  const Index* before = counts.before.data();
  Index* entries = list.data();
  loops.for_each("list voxels", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    if (words[word] == 0) return;
    const Index first = bits.first_offset(word);
    Index* entry = entries + before[word];
    for_each_bit(words[word], [&](int bit) { *entry++ = first + bit; });
  });
  return list;
}

template <class Loops>
void gather_values(const Loops& loops, const float* image, const Buffer<Index>& offsets, float* values) {
  const Index* offset = offsets.data();
  loops.for_each("gather", offsets.size(),
                 [=] TUBULA_LOOP_BODY(Index item) { values[item] = image[offset[item]]; });
}

Buffer<Index> list_offsets_cpu(const Context& context, const BitGrid& bits);
Buffer<Index> list_offsets_cuda(const Context& context, const BitGrid& bits);
void gather_cpu(const Context& context, const float* image, const Buffer<Index>& offsets, float* values);
void gather_cuda(const Context& context, const float* image, const Buffer<Index>& offsets, float* values);

}  // namespace tubula
