#include <algorithm>
#include <array>
#include <memory>

#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/distance_backend.hpp"

namespace tubula {
namespace {

/// Sweeps the 64 lines that share a column of words together, so that memory is read along x. Unset voxels
/// matter only beside set ones.
void sweep_column(const DistancePass pass, const Word* words, const Index* before, float* distances,
                  Parabola* stacks, Index lines) {
  std::array<LowerEnvelope, kWordBits> envelopes;
  for (Index line = 0; line < lines; ++line) envelopes[line] = {stacks + line, lines};

  int first = pass.length;
  int last = -1;
  for (int place = 0; place < pass.length; ++place) {
    const Word* word = words + place * pass.word_step;
    const Word sites = word[-pass.word_step] | word[0] | word[pass.word_step];
    if (sites == 0) continue;
    first = std::min(first, place);
    last = place;
    const float* next = distances + before[place * pass.word_step];
    for_each_bit(
        sites, [&](int line) { envelopes[line].add(pass, place, (word[0] >> line & 1) != 0 ? *next++ : 0); });
  }
  for (int place = last; place >= first; --place) {
    const Word set = words[place * pass.word_step];
    if (set == 0) continue;
    float* next = distances + before[place * pass.word_step];
    for_each_bit(set, [&](int line) { *next++ = envelopes[line].distance_at(pass, place); });
  }
}

}  // namespace

void distance_pass_cpu(const Context& context, const NumberedGrid& mask, const DistancePass& pass,
                       float* distances) {
  const BitGrid& bits = mask.bits;
  const Index columns = divide_up(bits.size.x, kWordBits);
  const Index lines = std::min<Index>(bits.size.x, kWordBits);
  parallel_for(context, columns * pass.sheets, divide_up(Index{1} << 10, pass.length),
               [&](Index begin, Index end) {
                 const auto stacks = std::make_unique_for_overwrite<Parabola[]>(lines * pass.length);
                 for (Index item = begin; item < end; ++item) {
                   const Index word = item / columns * pass.sheet_word_step + item % columns;
                   sweep_column(pass, bits.words + word, mask.before + word, distances, stacks.get(), lines);
                 }
               });
}

}  // namespace tubula
