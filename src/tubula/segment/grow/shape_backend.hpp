#pragma once

#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

struct RimJob {
  BitGrid region;
  const float* values = nullptr;
  float low = 0;
  float high = 0;
  BitGrid widened;
};

/// What to add for each voxel of a region, and for each stretch of it along x, y and z.
struct ShapeWeights {
  Index voxel = 0;
  Index3 stretch{};
};

template <class Loops>
void add_rim(const Loops& loops, const RimJob& job) {
  const BitGrid bits = job.region;
  loops.for_each("add rim", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    const Word* own = bits.words + word;
    const Word touched = bits.left_of(word) | bits.right_of(word) | own[-bits.row_words] |
                         own[bits.row_words] | own[-bits.slice_words] | own[bits.slice_words];
    if ((touched | *own) == 0) return;
    const Index3 first = bits.first_voxel(word);
    if (first.y == bits.size.y) return;
    const float* values = job.values + bits.first_offset(word);
    Word widened = *own;
    for_each_bit(touched & ~*own, [&](int bit) {
      if (first.x + bit < bits.size.x && values[bit] >= job.low && values[bit] <= job.high)
        widened |= Word{1} << bit;
    });
    job.widened.words[word] = widened;
  });
}
TUBULA_LOOPS_ON_GPU(add_rim);

template <class Loops>
void unite_bits(const Loops& loops, const BitGrid& part, const BitGrid& whole) {
  loops.for_each("unite regions", part.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    if (part.words[word] != 0) whole.words[word] |= part.words[word];
  });
}
TUBULA_LOOPS_ON_GPU(unite_bits);

template <class Loops>
Index weigh_shape(const Loops& loops, const BitGrid& bits, const ShapeWeights& weights) {
  const auto weigh_row = [=] TUBULA_LOOP_BODY(Index row) {
    Index sum = 0;
    for (Index word = row * bits.row_words; word < (row + 1) * bits.row_words; ++word) {
      const Word own = bits.words[word];
      if (own == 0) continue;
      const Index3 starts{count_bits(own & ~bits.left_of(word)),
                          count_bits(own & ~bits.words[word - bits.row_words]),
                          count_bits(own & ~bits.words[word - bits.slice_words])};
      sum += weights.voxel * count_bits(own) + dot(weights.stretch, starts);
    }
    return sum;
  };
  return loops.prefix_sums("weigh shape", bits.word_count() / bits.row_words, weigh_row).total;
}
TUBULA_LOOPS_ON_GPU(weigh_shape);

}  // namespace tubula
