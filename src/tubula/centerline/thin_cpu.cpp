#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "tubula/centerline/thin_backend.hpp"
#include "tubula/compute/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/centerline/thin_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/lanes.hpp"

// Words of 64 voxels are the vectors here. Each target brings its instructions for counting and finding bits.
TUBULA_LANES_BEGIN

struct LiveWord {
  Index word;
  int parities;  ///< Of its first voxel.
};

/// One thread's share of a pass.
struct Share {
  std::vector<LiveWord> words;
  std::array<std::vector<Index>, kSubfields> chosen;
};

std::vector<Share> share_out(const Context& context, const BitGrid& bits) {
  constexpr Index kScanPiece = Index{1} << 16;
  constexpr std::size_t kShareWords = 1024;
  std::vector<std::vector<Share>> pieces(divide_up(bits.word_count(), kScanPiece));
  parallel_for(context, bits.word_count(), kScanPiece, [&](Index begin, Index end) {
    std::vector<Share>& shares = pieces[begin / kScanPiece];
    for (Index word = begin; word < end; ++word) {
      if (bits.words[word] == 0) continue;
      if (shares.empty() || shares.back().words.size() == kShareWords) shares.emplace_back();
      shares.back().words.push_back({word, parities_of(bits.first_voxel(word))});
    }
  });
  std::vector<Share> shares;
  for (std::vector<Share>& piece : pieces) std::ranges::move(piece, std::back_inserter(shares));
  return shares;
}

/// `settled` marks voxels that were found needed and have lost no neighbour since. They are not judged again.
HWY_FLATTEN void choose_voxels(const BitGrid bits, const BitGrid settled, const Peel peel, Share& share) {
  for (std::vector<Index>& chosen : share.chosen) chosen.clear();
  const Index word_step = peel.side * position_step(bits, peel.axis) / kWordBits;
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
      const Index position = word * kWordBits + bit;
      const Verdict verdict = judge(bits, position, peel);
      if (verdict == Verdict::needed) settled.words[word] |= Word{1} << bit;
      if (verdict == Verdict::chosen)
        share.chosen[peel.subfield(live.parities | (bit & 1))].push_back(position);
    }
  }
  share.words.resize(kept);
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

HWY_FLATTEN bool delete_voxels(const BitGrid bits, const BitGrid settled, const std::vector<Index>& chosen) {
  bool deleted = false;
  for (const Index position : chosen) {
    if (!delete_if_simple(bits, position)) continue;
    unsettle_around(settled, position);
    deleted = true;
  }
  return deleted;
}

void thin_bits(const Context& context, const BitGrid& bits, const ThinSchedule& schedule) {
  const BitMask settled(context, bits.size);
  std::vector<Share> shares = share_out(context, bits);
  const auto share_count = static_cast<Index>(shares.size());
  schedule.run([&](const Peel& first, const Peel& second) {
    std::atomic<bool> deleted = false;
    for (const Peel& peel : {first, second}) {
      parallel_for(context, share_count, 1,
                   [&](Index share, Index) { choose_voxels(bits, settled.grid(), peel, shares[share]); });
      for (int subfield = 0; subfield < kSubfields; ++subfield) {
        parallel_for(context, share_count, 1, [&](Index share, Index) {
          if (delete_voxels(bits, settled.grid(), shares[share].chosen[subfield])) deleted = true;
        });
      }
    }
    return deleted.load();
  });
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(thin_bits);

void thin_cpu(const Context& context, const BitGrid& bits, const ThinSchedule& schedule) {
  HWY_DYNAMIC_DISPATCH(thin_bits)(context, bits, schedule);
}

}  // namespace tubula
#endif
