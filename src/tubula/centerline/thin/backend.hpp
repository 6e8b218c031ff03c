#pragma once

// A pass marks voxels on the unchanged mask, then deletes, subfield by subfield, those still simple.

#include "tubula/centerline/thin/topology.hpp"
#include "tubula/centerline/thin/voxels.hpp"

namespace tubula {

/// From a voxel's position to that of its neighbour along an axis.
constexpr Index position_step(const BitGrid& bits, int axis) {
  return axis == 0 ? 1 : (axis == 1 ? bits.row_words : bits.slice_words) * kWordBits;
}

// Positions in the margin are negative, so these round down.
constexpr Index word_at(Index position) {
  return position >> 6;
}
constexpr int bit_at(Index position) {
  return static_cast<int>(position & (kWordBits - 1));
}

/// Calls `body(row, word)` for the nine rows around the one that holds `centre_word`.
template <class Body>
TUBULA_PORTABLE void for_each_row_around(const BitGrid& bits, Index centre_word, const Body& body) {
  for (int z = 0; z < 3; ++z) {
    for (int y = 0; y < 3; ++y) {
      body(3 * z + y, bits.words + centre_word + (z - 1) * bits.slice_words + (y - 1) * bits.row_words);
    }
  }
}

TUBULA_PORTABLE Neighbours neighbours_at(const BitGrid& bits, Index position) {
  const int shift = bit_at(position - 1);
  const bool straddles = shift > kWordBits - 3;
  Neighbours set = 0;
  for_each_row_around(bits, word_at(position - 1), [&](int row, Word* word) {
    Word three = load_relaxed(word[0]) >> shift;
    if (straddles) three |= load_relaxed(word[1]) << (kWordBits - shift);
    set |= (static_cast<Neighbours>(three) & 7) << 3 * row;
  });
  return set & ~(1U << kCentreBit);
}

enum class PointClass {
  needed,      ///< For the topology or as the end of a curve, as long as its neighbours stay.
  other_side,  ///< Left to a pass from another side.
  chosen,
  chosen_tip,  ///< Chosen, but spared if the pass turns it into the end of a curve.
};

/// What a pass makes of a set voxel that is open to its side and within its reach.
TUBULA_PORTABLE PointClass classify(const BitGrid& bits, Index position, const Peel& peel) {
  const Neighbours set = neighbours_at(bits, position);
  const int count = count_bits(set);
  if (count <= 1 || !is_simple(set)) return PointClass::needed;
  // Peeling a sheet from its flat side would fray its rim.
  if ((set & layer(peel.axis, 1 - peel.side)) == 0) return PointClass::other_side;
  // Sparing every new end would grow spurs from corners. Sparing none would eat short, thin branches.
  return count <= peel.dimension ? PointClass::chosen_tip : PointClass::chosen;
}

TUBULA_PORTABLE bool try_delete(const BitGrid& bits, ThinVoxel voxel) {
  const Index position = voxel.position();
  const Neighbours set = neighbours_at(bits, position);
  if (!is_simple(set) || (voxel.is_tip != 0 && count_bits(set) == 1)) return false;
  atomic_clear(bits.words[word_at(position)], Word{1} << bit_at(position));
  return true;
}

ThinSchedule plan_schedule(const Geometry& geometry);

/// The set voxels in raster order.
Buffer<ThinVoxel> measure_depths(const Context& context, const BitMask& bits, const ThinSchedule& schedule);

// These thin `bits` in place, and use up `voxels`.
void thin_cpu(const Context& context, const BitGrid& bits, const Buffer<ThinVoxel>& voxels,
              const ThinSchedule& schedule);
void thin_cuda(const Context& context, const BitGrid& bits, const Buffer<ThinVoxel>& voxels,
               const ThinSchedule& schedule);

}  // namespace tubula
