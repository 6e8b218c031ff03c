#pragma once

#include "tubula/filters/regions/label_runs.hpp"

namespace tubula {

struct PieceRule {
  BitGrid marks;
  Connectivity connectivity;
  std::uint32_t least_size;
};

struct PieceTally {
  std::uint32_t size;  ///< Counted no further than the rule asks.
  std::uint32_t marked;
};

TUBULA_PORTABLE void add_to_size(PieceTally& tally, std::uint32_t voxels) {
#ifdef __CUDA_ARCH__
  atomicAdd(&tally.size, voxels);
#else
  std::atomic_ref(tally.size).fetch_add(voxels, std::memory_order_relaxed);
#endif
}

template <class Loops>
void copy_pieces(const Loops& loops, const BitGrid& bits, const PieceRule& rule, const BitGrid& kept) {
  const Runs runs = find_runs(loops, bits);
  const RunForest forest = runs.forest;
  join_touching_runs(loops, forest, rule.connectivity);
  const Buffer<PieceTally> buffer(loops.context, runs.parents.size(), Fill::zeros);
  PieceTally* tallies = buffer.data();
  loops.for_each("tally pieces", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    forest.for_each_run(word, [&](Run run, Word share) {
      PieceTally& tally = tallies[forest.find_root(run)];
      if (load_relaxed(tally.size) < rule.least_size) add_to_size(tally, count_bits(share));
      if ((share & rule.marks.words[word]) != 0) store_relaxed(tally.marked, 1U);
    });
  });
  loops.for_each("keep pieces", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    Word passed = 0;
    forest.for_each_run(word, [&](Run run, Word share) {
      const PieceTally& tally = tallies[forest.find_root(run)];
      if (tally.marked != 0 && tally.size >= rule.least_size) passed |= share;
    });
    kept.words[word] = passed;
  });
}

// `kept` gets the pieces that meet the rule.
void copy_pieces_cpu(const Context& context, const BitGrid& bits, const PieceRule& rule, const BitGrid& kept);
void copy_pieces_cuda(const Context& context, const BitGrid& bits, const PieceRule& rule,
                      const BitGrid& kept);

}  // namespace tubula
