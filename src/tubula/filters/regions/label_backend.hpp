#pragma once

#include "tubula/filters/regions/label_runs.hpp"

namespace tubula {

template <class Loops>
Index label_bits(const Loops& loops, const BitGrid& bits, Connectivity connectivity, std::uint32_t* labels) {
  const Runs runs = find_runs(loops, bits);
  const RunForest forest = runs.forest;
  join_touching_runs(loops, forest, connectivity);
  // kOutside counts as the first root, which makes labels start at 1.
  const PrefixSums roots =
      loops.prefix_sums("number pieces", runs.parents.size(),
                        [=] TUBULA_LOOP_BODY(Index run) { return forest.parent[run] == run ? 1 : 0; });
  const Index* label_of_root = roots.before.data();
  loops.for_each("paint labels", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    if (bits.words[word] == 0) return;
    std::uint32_t* target = labels + bits.first_offset(word);
    forest.for_each_run(word, [&](Run run, Word share) {
      const auto label = static_cast<std::uint32_t>(label_of_root[forest.find_root(run)]);
      const int last = highest_bit(share);
      for (int bit = lowest_bit(share); bit <= last; ++bit) target[bit] = label;
    });
  });
  return roots.total - 1;
}

template <class Loops>
void copy_border_pieces(const Loops& loops, const BitGrid& bits, const BitGrid& kept) {
  const Runs runs = find_runs(loops, bits);
  const RunForest forest = runs.forest;
  // Most of a background's runs reach the border, and are then already joined.
  loops.for_each("attach border runs", bits.size.y * bits.size.z, [=] TUBULA_LOOP_BODY(Index row) {
    forest.attach_to_outside(row % bits.size.y, row / bits.size.y);
  });
  join_touching_runs(loops, forest, Connectivity::faces);
  loops.for_each("keep border pieces", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    Word outside = 0;
    forest.for_each_run(word, [&](Run run, Word share) {
      if (forest.find_root(run) == RunForest::kOutside) outside |= share;
    });
    kept.words[word] = outside;
  });
}

// `labels` holds zeros beforehand. The result is the number of pieces.
Index label_bits_cuda(const Context& context, const BitGrid& bits, Connectivity connectivity,
                      std::uint32_t* labels);

// `kept` gets the face-connected pieces that reach the image's border.
void copy_border_pieces_cuda(const Context& context, const BitGrid& bits, const BitGrid& kept);

}  // namespace tubula
