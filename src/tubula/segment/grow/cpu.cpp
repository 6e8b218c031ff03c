#include <algorithm>
#include <array>
#include <utility>

#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/segment/grow/backend.hpp"

namespace tubula {
namespace {

constexpr Index kTilesPerTask = 4;

using TileBits = std::array<Word, kTileWords>;

/// What is the same for a slot in every tile.
struct Slot {
  Index3 within;
  Index word_offset = 0;
  unsigned faces = 0;  ///< A bit for each side of the tile that it lies on.
};

/// Fills a tile by whole stretches of a row, with a queue of the words that have gained some.
class TileFiller {
 public:
  TileFiller(const TileBits& bits, const Word* admitted) : bits_(bits) {
    for (int slot = 0; slot < kTileWords; ++slot) open_[slot] = admitted[slot] & ~bits[slot];
  }

  bool is_open(int slot) const { return open_[slot] != 0; }

  void offer(int slot, Word touched) {
    if ((touched & open_[slot]) == 0) return;
    const Word gained = fill_stretches(touched & open_[slot], open_[slot]);
    open_[slot] &= ~gained;
    bits_[slot] |= gained;
    if (!queued_[slot]) queue_[tail_++ % kTileWords] = static_cast<std::uint8_t>(slot);
    queued_[slot] = true;
  }

  const TileBits& fill(const FloodTiles& tiles, const std::array<Slot, kTileWords>& slots) {
    for (unsigned head = 0; head != tail_; ++head) {
      const int slot = queue_[head % kTileWords];
      queued_[slot] = false;
#pragma GCC unroll 6
      for (int side = 0; side < kSides; ++side) {
        if ((slots[slot].faces >> side & 1) == 0)
          offer(slot + tiles.slot_step(side), touched_from(side ^ 1, bits_[slot]));
      }
    }
    return bits_;
  }

 private:
  TileBits bits_;
  TileBits open_;
  std::array<std::uint8_t, kTileWords> queue_;
  std::array<bool, kTileWords> queued_{};
  unsigned tail_ = 0;
};

class CpuFlood {
 public:
  CpuFlood(const Context& context, const FloodJob& job)
      : context_(context),
        job_(job),
        admitted_(context, Index{job.tiles.count()} * kTileWords),
        tested_(job.tiles.count()),
        awake_(job.tiles.count()) {
    for (int slot = 0; slot < kTileWords; ++slot) {
      const Vector3<int> within = job.tiles.within_tile(slot);
      slots_[slot] = {within.as<Index>(), word_at(within.as<Index>())};
      for (int side = 0; side < kSides; ++side) slots_[slot].faces |= job.tiles.on_face(within, side) << side;
    }
  }

  FloodTally run() {
    if (job_.admission.test == Admission::Test::gradient)
      tally_.steepest = steepest_gradient_cpu(context_, job_);
    passing_ = passing_measures(job_.admission, tally_.steepest);
    for (Index i = 0; i < job_.seed_count; ++i) plant(job_.seeds[i]);
    while (!next_.empty()) run_round();
    return tally_;
  }

 private:
  struct Visit {
    Index gained = 0;
    unsigned sides_to_wake = 0;
  };

  Index word_at(const Index3& place) const {
    return place.z * job_.region.slice_words + place.y * job_.region.row_words + place.x;
  }

  void wake(int tile) {
    if (tile < 0 || awake_[tile]) return;
    awake_[tile] = true;
    next_.push_back(tile);
  }

  void plant(FloodSeed& seed) {
    const Index word = word_at({seed.voxel.x / kWordBits, seed.voxel.y, seed.voxel.z});
    const Word bit = Word{1} << seed.voxel.x % kWordBits;
    if (job_.admission.test == Admission::Test::bits) {
      seed.passes = (job_.admission.bits.words[word] & bit) != 0;
    } else {
      measure_seed_cpu(job_, seed);
      seed.passes = passing_.holds(seed.measure);
    }
    tally_.failed_seeds += seed.passes ? 0 : 1;
    if (!seed.passes && job_.admission.test != Admission::Test::gradient) return;
    tally_.voxels += count_bits(bit & ~job_.region.words[word]);
    job_.region.words[word] |= bit;
    job_.tiles.wake_around(seed.voxel, [this](int tile) { wake(tile); });
  }

  void run_round() {
    const std::vector<int> tiles = std::exchange(next_, {});
    for (const int tile : tiles) awake_[tile] = false;
    std::vector<Visit> visits(tiles.size());
    parallel_for(context_, std::ssize(tiles), kTilesPerTask, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) visits[i] = visit(tiles[i]);
    });
    tally_.tile_visits += std::ssize(tiles);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      tally_.voxels += visits[i].gained;
      for_each_bit(visits[i].sides_to_wake, [&](int side) { wake(job_.tiles.beyond(tiles[i], side)); });
    }
  }

  /// The words of a mask that make up a tile. Those outside the image are zero.
  TileBits read_tile(const BitGrid& grid, const Index3& first) const {
    TileBits bits;
    const Word* words = grid.words + word_at(first);
    for (int slot = 0; slot < kTileWords; ++slot)
      bits[slot] = job_.tiles.holds(first + slots_[slot].within) ? words[slots_[slot].word_offset] : 0;
    return bits;
  }

  const Word* admitted_in(int tile) {
    Word* admitted = admitted_.data() + Index{tile} * kTileWords;
    if (std::exchange(tested_[tile], 1) != 0) return admitted;
    if (job_.admission.test == Admission::Test::bits) {
      std::ranges::copy(read_tile(job_.admission.bits, job_.tiles.first_place(tile)), admitted);
    } else {
      test_tile_cpu(job_, passing_, tile, admitted);
    }
    return admitted;
  }

  /// Other threads may be adding to the tiles around. What is missed of that wakes this tile again.
  Visit visit(int tile) {
    const Index3 first = job_.tiles.first_place(tile);
    Word* words = job_.region.words + word_at(first);
    const auto touched = [&](int slot, int side) {
      return touched_from(side, load_relaxed(words[slots_[slot].word_offset + word_step(job_.region, side)]));
    };
    const TileBits before = read_tile(job_.region, first);
    TileFiller filler(before, admitted_in(tile));
    for (int slot = 0; slot < kTileWords; ++slot) {
      if (!filler.is_open(slot)) continue;
      Word around = before[slot] << 1 | before[slot] >> 1;
#pragma GCC unroll 6
      for (int side = 0; side < kSides; ++side) around |= touched(slot, side);
      filler.offer(slot, around);
    }
    const TileBits& after = filler.fill(job_.tiles, slots_);
    Visit visit;
    for (int slot = 0; slot < kTileWords; ++slot) {
      const Word gained = after[slot] & ~before[slot];
      if (gained == 0) continue;
      store_relaxed(words[slots_[slot].word_offset], after[slot]);
      visit.gained += count_bits(gained);
      for_each_bit(slots_[slot].faces & ~visit.sides_to_wake, [&](int side) {
        if ((gained & facing(side) & ~touched(slot, side)) != 0) visit.sides_to_wake |= 1U << side;
      });
    }
    return visit;
  }

  const Context& context_;
  const FloodJob& job_;
  std::array<Slot, kTileWords> slots_;
  Passing passing_{};
  Buffer<Word> admitted_;  ///< Tile by tile, for those that have been tested.
  std::vector<std::uint8_t> tested_;
  std::vector<bool> awake_;
  std::vector<int> next_;
  FloodTally tally_;
};

}  // namespace

FloodTally flood_cpu(const Context& context, const FloodJob& job) {
  const FloodTally tally = CpuFlood(context, job).run();
  if (job.mask != nullptr) unpack_bits_cpu(context, job.region, BitsFor::set_voxels, job.mask);
  return tally;
}

}  // namespace tubula
