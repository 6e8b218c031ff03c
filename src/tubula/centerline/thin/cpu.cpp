#include <array>
#include <atomic>
#include <vector>

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/filters/loops_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/centerline/thin/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

// Words of 64 voxels are the vectors here. Each target brings its instructions for counting and finding bits.
TUBULA_LANES_BEGIN

struct LiveWord {
  Index word;
  Word listed;  ///< The bits that were set at the start, and so have an entry in `voxels`.
  const ThinVoxel* voxels;
};

/// One thread's share of a pass.
struct Share {
  std::vector<LiveWord> words;
  std::array<std::vector<ThinVoxel>, kSubfields> chosen;
};

std::vector<Share> share_out(const BitGrid& bits, const Buffer<ThinVoxel>& voxels) {
  constexpr std::size_t kShareWords = 256;
  std::vector<Share> shares;
  for (const ThinVoxel* voxel = voxels.data(); voxel != voxels.data() + voxels.size();) {
    if (shares.empty() || shares.back().words.size() == kShareWords) shares.emplace_back();
    const Index word = word_at(voxel->position());
    shares.back().words.push_back({word, bits.words[word], voxel});
    voxel += count_bits(bits.words[word]);
  }
  return shares;
}

/// Says whether an open voxel was out of reach.
/// `settled` marks voxels that were found needed and have lost no neighbour since. They are not judged again.
HWY_FLATTEN bool choose_voxels(const BitGrid bits, const BitGrid settled, const Peel peel, Share& share) {
  for (std::vector<ThinVoxel>& chosen : share.chosen) chosen.clear();
  const Index word_step = peel.side * position_step(bits, peel.axis) / kWordBits;
  bool waiting = false;
  std::size_t kept = 0;
  for (const LiveWord live : share.words) {
    const Index word = live.word;
    if (bits.words[word] == 0) continue;
    share.words[kept++] = live;
    const Word unsettled = bits.words[word] & ~settled.words[word];
    if (unsettled == 0) continue;
    const Word covered = peel.axis != 0  ? bits.words[word + word_step]
                         : peel.side < 0 ? bits.left_of(word)
                                         : bits.right_of(word);
    for (Word open = unsettled & ~covered; open != 0; open &= open - 1) {
      const int bit = lowest_bit(open);
      ThinVoxel voxel = live.voxels[count_bits(live.listed & bits_through(bit)) - 1];
      if (!voxel.within_reach(peel)) {
        waiting = true;
        continue;
      }
      const PointClass verdict = classify(bits, voxel.position(), peel);
      if (verdict == PointClass::needed) settled.words[word] |= Word{1} << bit;
      if (verdict == PointClass::needed || verdict == PointClass::other_side) continue;
      voxel.is_tip = verdict == PointClass::chosen_tip ? 1 : 0;
      share.chosen[peel.subfield(voxel.parities)].push_back(voxel);
    }
  }
  share.words.resize(kept);
  return waiting;
}

TUBULA_LANE_FUNCTION void unsettle_around(const BitGrid& settled, Index position) {
  const int shift = bit_at(position - 1);
  const Word low = Word{7} << shift;
  const Word high = shift > kWordBits - 3 ? Word{7} >> (kWordBits - shift) : 0;
  for_each_row_around(settled, word_at(position - 1), [&](int /*row*/, Word* word) {
    if ((load_relaxed(word[0]) & low) != 0) atomic_clear(word[0], low);
    if (high != 0 && (load_relaxed(word[1]) & high) != 0) atomic_clear(word[1], high);
  });
}

HWY_FLATTEN bool delete_voxels(const BitGrid bits, const BitGrid settled,
                               const std::vector<ThinVoxel>& chosen) {
  bool deleted = false;
  for (const ThinVoxel voxel : chosen) {
    if (!try_delete(bits, voxel)) continue;
    unsettle_around(settled, voxel.position());
    deleted = true;
  }
  return deleted;
}

void thin_bits(const Context& context, const BitGrid& bits, const Buffer<ThinVoxel>& voxels,
               const ThinSchedule& schedule) {
  const BitMask settled(context, bits.size);
  std::vector<Share> shares = share_out(bits, voxels);
  const auto share_count = static_cast<Index>(shares.size());
  schedule.run([&](const Peel& first, const Peel& second) {
    std::atomic<bool> busy = false;
    for (const Peel& peel : {first, second}) {
      parallel_for(context, share_count, 1, [&](Index share, Index) {
        if (choose_voxels(bits, settled.grid(), peel, shares[share])) busy = true;
      });
      for (int subfield = 0; subfield < kSubfields; ++subfield) {
        parallel_for(context, share_count, 1, [&](Index share, Index) {
          if (delete_voxels(bits, settled.grid(), shares[share].chosen[subfield])) busy = true;
        });
      }
    }
    return busy.load();
  });
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(thin_bits);

void thin_cpu(const Context& context, const BitGrid& bits, const Buffer<ThinVoxel>& voxels,
              const ThinSchedule& schedule) {
  HWY_DYNAMIC_DISPATCH(thin_bits)(context, bits, voxels, schedule);
}

}  // namespace tubula
#endif
