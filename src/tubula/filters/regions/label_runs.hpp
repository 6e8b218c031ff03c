#pragma once

// Union-find over runs: stretches of set voxels along x. Runs are numbered from 1 in raster order, and a
// tree's root is its lowest number, so the roots do not depend on the order in which threads join them.

#include <cstdint>

#include "tubula/core/option_names.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

using Run = std::uint32_t;

struct RunForest {
  /// A node that is no run. It stands for what lies around the image.
  static constexpr Run kOutside = 0;

  BitGrid bits;
  const Index* runs_before = nullptr;  ///< How many runs start before each word.
  Run* parent = nullptr;

  constexpr Word starts(Index word) const { return bits.words[word] & ~bits.left_of(word); }

  /// The last run that starts at or before a bit.
  TUBULA_PORTABLE Run run_at(Index word, int bit) const {
    return static_cast<Run>(runs_before[word] + count_bits(starts(word) & bits_through(bit)));
  }

  /// Calls `body(run, bits)` for each run's share of a word.
  template <class Body>
  TUBULA_PORTABLE void for_each_run(Index word, const Body& body) const {
    Word rest = bits.words[word];
    if (rest == 0) return;
    for (Run run = run_at(word, lowest_bit(rest)); rest != 0; ++run) {
      // The carry clears the lowest stretch of ones.
      const Word later = rest & (rest + (rest & (~rest + 1)));
      body(run, rest ^ later);
      rest = later;
    }
  }

  /// Halves the path on the way. Any ancestor is a valid parent, so threads may race on that.
  TUBULA_PORTABLE Run find_root(Run run) const {
    for (Run above = load_relaxed(parent[run]); above != run;) {
      const Run next = load_relaxed(parent[above]);
      if (next == above) return above;
      store_relaxed(parent[run], next);
      run = next;
      above = load_relaxed(parent[run]);
    }
    return run;
  }

  TUBULA_PORTABLE void join(Run a, Run b) const {
    while (true) {
      a = find_root(a);
      b = find_root(b);
      if (a == b) return;
      const Run high = a > b ? a : b;
      b = a > b ? b : a;
      a = compare_and_swap(parent[high], high, b);
      if (a == high) return;
    }
  }

  /// Where two runs touch, one starts beside the other. This joins those of a word that start beside a run of
  /// another row's word.
  TUBULA_PORTABLE void join_starts(Index word, Index other, Connectivity connectivity) const {
    const Word beside = bits.words[other] | (connectivity == Connectivity::full ? bits.left_of(other) : 0);
    for_each_bit(starts(word) & beside, [&](int bit) { join(run_at(word, bit), run_at(other, bit)); });
  }

  TUBULA_PORTABLE void join_earlier_rows(Index word, Connectivity connectivity) const {
    if ((bits.words[word] | bits.left_of(word)) == 0) return;
    const Index steps[] = {bits.row_words, bits.slice_words, bits.slice_words - bits.row_words,
                           bits.slice_words + bits.row_words};
    for (int k = 0; k < (connectivity == Connectivity::full ? 4 : 2); ++k) {
      join_starts(word, word - steps[k], connectivity);
      join_starts(word - steps[k], word, connectivity);
    }
  }

  /// Hangs the runs of a row that reach the image's border under kOutside. No run may have been joined yet.
  TUBULA_PORTABLE void attach_to_outside(Index y, Index z) const {
    const Index first = bits.row(y, z) - bits.words;
    const Index last = first + bits.row_words - 1;
    const Run first_run = static_cast<Run>(runs_before[first]) + 1;
    const Run last_run = run_at(last, kWordBits - 1);
    if (y == 0 || y == bits.size.y - 1 || (bits.size.z > 1 && (z == 0 || z == bits.size.z - 1))) {
      for (Run run = first_run; run <= last_run; ++run) parent[run] = kOutside;
    }
    if ((bits.words[first] & 1) != 0) parent[first_run] = kOutside;
    if ((bits.left_of(last) >> bits.size.x % kWordBits & 1) != 0) parent[last_run] = kOutside;
  }
};

/// A forest in which each run is alone, and the memory behind it.
struct Runs {
  PrefixSums counts;
  Buffer<Run> parents;
  RunForest forest;
};

template <class Loops>
Runs find_runs(const Loops& loops, const BitGrid& bits) {
  const RunForest unnumbered{bits};
  const PrefixSums counts =
      loops.prefix_sums("count runs", bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
        const Word starts = unnumbered.starts(word);
        return starts == 0 ? 0 : count_bits(starts);
      });
  if (counts.total >= UINT32_MAX) {
    throw Error(ErrorKind::resource,
                spell_options("the mask has too many pieces for 32-bit labels; crop it with <roi>"));
  }
  const Buffer<Run> parents(loops.context, counts.total + 1);
  Run* parent = parents.data();
  loops.for_each("plant runs", parents.size(),
                 [=] TUBULA_LOOP_BODY(Index run) { parent[run] = static_cast<Run>(run); });
  return {counts, parents, {bits, counts.before.data(), parent}};
}

template <class Loops>
void join_touching_runs(const Loops& loops, const RunForest& forest, Connectivity connectivity) {
  loops.for_each("join runs", forest.bits.word_count(),
                 [=] TUBULA_LOOP_BODY(Index word) { forest.join_earlier_rows(word, connectivity); });
}

}  // namespace tubula
