#pragma once

// A value for each set voxel of a mask needs no image: it can stand in a list, at the voxel's number.

#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

/// A mask whose set voxels are numbered from 0 in raster order, as kernels see it. It owns nothing.
struct NumberedGrid {
  static constexpr Index kUnset = -1;

  BitGrid bits;
  const Index* before = nullptr;  ///< For each word, how many voxels are set in those before it.

  TUBULA_PORTABLE Index number_at(Index word, int bit) const {
    const Word set = bits.words[word];
    return (set >> bit & 1) == 0 ? kUnset : before[word] + count_bits(set & bits_through(bit)) - 1;
  }

  /// The voxel may lie one step outside the grid.
  TUBULA_PORTABLE Index number_at(const Index3& voxel) const {
    return number_at(voxel.z * bits.slice_words + voxel.y * bits.row_words + (voxel.x >> 6),
                     static_cast<int>(voxel.x & (kWordBits - 1)));
  }

  /// The voxel at a linear offset of the image.
  constexpr Index3 voxel(Index offset) const { return Grid<const char>{nullptr, bits.size}.voxel(offset); }
};

/// The memory behind a NumberedGrid, on the context's device. The numbers hold while the bits do not change.
class NumberedMask {
 public:
  NumberedMask(const Context& context, BitMask bits);

  NumberedGrid grid() const { return {bits_.grid(), counts_.before.data()}; }
  Index count() const { return counts_.total; }

  /// The linear offset of each set voxel.
  Buffer<Index> offsets(const Context& context) const;

 private:
  BitMask bits_;
  PrefixSums counts_;
};

}  // namespace tubula
