#pragma once

#include <cstdint>

#include "tubula/filters/binary/numbered_mask.hpp"
#include "tubula/filters/regions/claims.hpp"
#include "tubula/filters/regions/label_runs.hpp"
#include "tubula/filters/regions/pieces.hpp"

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

/// `kept` gets the pieces that meet the rule.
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
TUBULA_LOOPS_ON_GPU(copy_pieces);

/// One step of all owners' fronts, which know a voxel by its number. In step 0 the front is the starts.
struct TerritoryStep {
  NumberedGrid mask;
  const Index* offsets;
  std::uint8_t* kept;
  const OwnedVoxel* starts;
  Front front;

  TUBULA_PORTABLE void operator()(Index item) const {
    if (front.step == 0) {
      const Index start = mask.number_at(mask.voxel(starts[item].offset));
      if (start != NumberedGrid::kUnset) front.claim(start, starts[item].owner);
      return;
    }
    const Index number = front.voxels[item];
    const Index3 at = mask.voxel(offsets[number]);
    const std::uint32_t owner = front.owner_of(number);
    Index free[26];
    int count = 0;
    for (Index z = -1; z <= 1; ++z) {
      for (Index y = -1; y <= 1; ++y) {
        for (Index x = -1; x <= 1; ++x) {
          const Index other = mask.number_at(at + Index3{x, y, z});
          if (other == NumberedGrid::kUnset) continue;
          if (!front.is_settled(other)) {
            free[count++] = other;
          } else if (front.step > 1 && front.owner_of(other) != owner) {
            return;
          }
        }
      }
    }
    kept[offsets[number]] = 1;
    for (int i = 0; i < count; ++i) front.claim(free[i], owner);
  }
};

void spread_cuda(const Context& context, const TerritoryStep& step);

/// `labels` holds zeros beforehand. The result is the number of pieces.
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
TUBULA_LOOPS_ON_GPU(label_bits);

/// `kept` gets the face-connected pieces that reach the image's border.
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
TUBULA_LOOPS_ON_GPU(copy_border_pieces);

}  // namespace tubula
