#pragma once

// The distance is found along x, then y, then z, in a list of the set voxels. Between passes a set voxel
// holds its squared distance in voxels of the axis just done. Every product that is added to something is
// exact in double precision, so fused multiply-adds change nothing, and the back ends agree to the bit.

#include <cmath>
#include <cstdint>
#include <limits>

#include "tubula/filters/binary/numbered_mask.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

inline constexpr float kNoUnsetVoxel = std::numeric_limits<float>::infinity();

/// Writes the squared distance along x of the set voxels of one word.
TUBULA_PORTABLE void measure_along_row(const NumberedGrid& mask, Index word, float* distances) {
  const BitGrid& bits = mask.bits;
  const Word set = bits.words[word];
  if (set == 0) return;
  // The guard bits end both searches.
  Index before = word - 1;
  Index after = word + 1;
  while ((set & 1) != 0 && ~bits.words[before] == 0) --before;
  while ((set >> (kWordBits - 1)) != 0 && ~bits.words[after] == 0) ++after;
  const Index first_x = bits.first_voxel(word).x;
  float* target = distances + mask.before[word];
  for (Word rest = set; rest != 0;) {
    const int first = lowest_bit(rest);
    const Word gaps = ~(set | bits_through(first));
    const int end = gaps == 0 ? kWordBits : lowest_bit(gaps);
    const Index left = first > 0 ? first - 1 : (before - word) * kWordBits + highest_bit(~bits.words[before]);
    const Index right = gaps != 0 ? end : (after - word) * kWordBits + lowest_bit(~bits.words[after]);
    for (int bit = first; bit < end; ++bit) {
      const float to_left = first_x + left < 0 ? kNoUnsetVoxel : static_cast<float>(bit - left);
      const float to_right = first_x + right >= bits.size.x ? kNoUnsetVoxel : static_cast<float>(right - bit);
      const float nearest = to_left < to_right ? to_left : to_right;
      *target++ = nearest * nearest;
    }
    rest &= ~bits_through(end - 1);
  }
}

template <class Loops>
void measure_rows(const Loops& loops, const NumberedGrid& mask, float* distances) {
  loops.for_each("distance along x", mask.bits.word_count(),
                 [=] TUBULA_LOOP_BODY(Index word) { measure_along_row(mask, word, distances); });
}
TUBULA_LOOPS_ON_GPU(measure_rows);

/// Numbers with gaps, so that an image can serve as the list: each word's start where its voxels do.
template <class Loops>
void number_by_offsets(const Loops& loops, const BitGrid& bits, Index* before) {
  loops.for_each("number words", bits.word_count(),
                 [=] TUBULA_LOOP_BODY(Index word) { before[word] = bits.first_offset(word); });
}
TUBULA_LOOPS_ON_GPU(number_by_offsets);

/// Moves the entries of such a list to their voxels.
template <class Loops>
void spread_distances(const Loops& loops, const NumberedGrid& mask, float* image) {
  loops.for_each("spread distances", mask.bits.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    Word rest = mask.bits.words[word];
    for (int entry = count_bits(rest) - 1; entry >= 0 && entry < highest_bit(rest); --entry) {
      const int bit = highest_bit(rest);
      float* values = image + mask.before[word];
      values[bit] = values[entry];
      values[entry] = 0;
      rest ^= Word{1} << bit;
    }
  });
}
TUBULA_LOOPS_ON_GPU(spread_distances);

template <class Loops>
void pick_distances(const Loops& loops, const NumberedGrid& mask, const float* distances,
                    const Buffer<Index>& offsets, float* picked) {
  const Index* offset = offsets.data();
  loops.for_each("pick distances", offsets.size(), [=] TUBULA_LOOP_BODY(Index item) {
    picked[item] = distances[mask.number_at(mask.voxel(offset[item]))];
  });
}
TUBULA_LOOPS_ON_GPU(pick_distances);

/// A pass along y or z. Its lines form sheets, each of which holds one line for every x.
struct DistancePass {
  int axis = 1;
  int length = 0;
  Index sheets = 0;
  Index word_step = 0;  ///< Along a line.
  Index sheet_word_step = 0;
  float rescale = 1;         ///< From squared voxels of the previous axis to those of this one.
  double final_spacing = 0;  ///< In the last pass, this axis's spacing.

  TUBULA_PORTABLE float stored(double squared) const {
    return static_cast<float>(final_spacing > 0 ? sqrt(squared) * final_spacing : squared);
  }
};

struct Parabola {
  std::int32_t site;
  std::int32_t lowest_from;  ///< The first place at which no earlier parabola is lower.
  float height;
};

/// The lower envelope of the parabolas height + (place - site)^2 of one line (Meijster, Roerdink and
/// Hesselink, ISMM 2000). Add sites in ascending order, then ask for places in descending order.
class LowerEnvelope {
 public:
  LowerEnvelope() = default;
  /// `stack` has room for as many parabolas as the line has voxels, `stride` apart.
  constexpr LowerEnvelope(Parabola* stack, Index stride) : stack_(stack), stride_(stride) {}

  TUBULA_PORTABLE void add(const DistancePass& pass, int site, float height) {
    if (height == kNoUnsetVoxel) return;
    Parabola added{site, 0, height};
    while (count_ > 0 && value(pass, added, top_.lowest_from) < value(pass, top_, top_.lowest_from)) pop();
    if (count_ > 0) {
      const double crossing = (value(pass, added, 0) - value(pass, top_, 0)) / (2.0 * (site - top_.site));
      if (crossing >= pass.length - 1) return;
      added.lowest_from = (crossing > top_.lowest_from ? static_cast<int>(crossing) : top_.lowest_from) + 1;
      stack_[(count_ - 1) * stride_] = top_;
    }
    top_ = added;
    ++count_;
  }

  TUBULA_PORTABLE float distance_at(const DistancePass& pass, int place) {
    if (count_ == 0) return kNoUnsetVoxel;
    while (top_.lowest_from > place) pop();
    return pass.stored(value(pass, top_, place));
  }

 private:
  static constexpr double value(const DistancePass& pass, const Parabola& parabola, int place) {
    const Index offset = place - parabola.site;
    return static_cast<double>(parabola.height) * pass.rescale + static_cast<double>(offset * offset);
  }

  constexpr void pop() {
    if (--count_ > 0) top_ = stack_[(count_ - 1) * stride_];
  }

  Parabola* stack_ = nullptr;
  Index stride_ = 0;
  Parabola top_{};
  int count_ = 0;
};

// These sweep whole lines, in place.
void distance_pass_cpu(const Context& context, const NumberedGrid& mask, const DistancePass& pass,
                       float* distances);
void distance_pass_cuda(const Context& context, const NumberedGrid& mask, const DistancePass& pass,
                        float* distances);

/// The same pass, to the same bits, for a sparse mask. Its time grows with the voxels' number and depth.
Buffer<float> search_pass_cuda(const Context& context, const NumberedGrid& mask, const Buffer<Index>& offsets,
                               const DistancePass& pass, const Buffer<float>& distances);

}  // namespace tubula
