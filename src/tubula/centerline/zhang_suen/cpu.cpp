#include <algorithm>
#include <utility>

#include "tubula/centerline/zhang_suen/backend.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/binary/bit_mask.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/centerline/zhang_suen/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/centerline/zhang_suen/lanes.hpp"

TUBULA_LANES_BEGIN

using WordTag = hn::CappedTag<Word, 8>;
using Words = hn::Vec<WordTag>;

TUBULA_LANE_FUNCTION BitRow<Words> load_bit_row(const Word* words) {
  const WordTag tag;
  const Words middle = hn::LoadU(tag, words);
  return {hn::ShiftLeft<1>(middle) | hn::ShiftRight<kWordBits - 1>(hn::LoadU(tag, words - 1)), middle,
          hn::ShiftRight<1>(middle) | hn::ShiftLeft<kWordBits - 1>(hn::LoadU(tag, words + 1))};
}

/// One pass over `count` words, a multiple of 8. Returns whether it deleted a pixel.
bool thin_band(const Word* source, Word* target, Index count, Index row_words, bool second_pass) {
  const WordTag tag;
  Words all_deleted = hn::Zero(tag);
  for (Index at = 0; at < count; at += hn::MaxLanes(tag)) {
    const BitRow<Words> row = load_bit_row(source + at);
    const Words deleted = zhang_suen_deletions(load_bit_row(source + at - row_words), row,
                                               load_bit_row(source + at + row_words), second_pass);
    hn::StoreU(row.middle ^ deleted, tag, target + at);
    all_deleted = all_deleted | deleted;
  }
  return !hn::AllTrue(tag, all_deleted == hn::Zero(tag));
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(thin_band);

namespace {

/// Rows end in a zero bit, so the picture is one run of words. It is cut into bands that are longer than a
/// row: a pixel's neighbours then lie in its own band or the next on either side.
void thin_picture(const Context& context, const ZhangSuenJob& job) {
  constexpr Index kWordsPerTask = Index{1} << 14;
  const Index row_words = job.width / kWordBits + 1;
  const Index band_words = (row_words / 32 + 1) * 32;
  const Index bands = divide_up(row_words * job.height, band_words);
  // Two copies, between empty bands.
  const Buffer<Word> storage(context, (2 * bands + 3) * band_words, Fill::zeros);
  BitGrid bits{storage.data() + band_words, {job.width, job.height, 1}, row_words, bands * band_words};
  Word* target = bits.words + (bands + 1) * band_words;
  pack_bits_cpu(context, job.mask, BitsFor::set_voxels, bits);

  // The last pass that changed each band. Where two passes changed nothing nearby, the next will not either,
  // and the two copies are equal.
  std::vector<Index> changed(bands + 2, 0);
  std::vector<Index> changed_before;
  for (Index pass = 1; std::ranges::max(changed) >= pass - 2; ++pass) {
    changed_before = changed;
    parallel_for(context, bands, divide_up(kWordsPerTask, band_words), [&](Index begin, Index end) {
      for (Index band = begin; band < end; ++band) {
        if (std::max({changed_before[band], changed_before[band + 1], changed_before[band + 2]}) < pass - 2)
          continue;
        const Index at = band * band_words;
        if (HWY_DYNAMIC_DISPATCH(thin_band)(bits.words + at, target + at, band_words, row_words,
                                            pass % 2 == 0)) {
          changed[band + 1] = pass;
        }
      }
    });
    std::swap(bits.words, target);
  }
  unpack_bits_cpu(context, bits, BitsFor::set_voxels, job.skeleton);
}

}  // namespace

void zhang_suen_cpu(const Context& context, const std::vector<ZhangSuenJob>& jobs) {
  parallel_for(context, std::ssize(jobs), 1,
               [&](Index job, Index /*end*/) { thin_picture(context, jobs[job]); });
}

}  // namespace tubula
#endif
