#pragma once

#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/filters/binary/bits.hpp"

namespace tubula {

/// A mask of one bit a voxel, as kernels see it. It owns nothing.
///
/// Each row ends in at least one zero bit, each slice in a zero row, and a margin of zeros lies before and
/// after the whole, so the 26 neighbours of any voxel can be read without a check. A voxel's position is the
/// number of its word times 64, plus its bit.
struct BitGrid {
  Word* words = nullptr;
  Index3 size;
  Index row_words = 0;
  Index slice_words = 0;

  constexpr Index word_count() const { return slice_words * size.z; }
  constexpr Index margin() const { return slice_words + row_words + 1; }
  constexpr Word* row(Index y, Index z) const { return words + z * slice_words + y * row_words; }

  /// False outside the grid.
  constexpr bool is_set(const Index3& at) const {
    return VoxelBox{{}, size}.contains(at) &&
           (row(at.y, at.z)[at.x / kWordBits] >> at.x % kWordBits & 1) != 0;
  }

  /// The voxel in the lowest bit of a word.
  constexpr Index3 first_voxel(Index word) const {
    return {word % row_words * kWordBits, word % slice_words / row_words, word / slice_words};
  }
  /// Where that voxel is in an image.
  constexpr Index first_offset(Index word) const {
    const Index3 voxel = first_voxel(word);
    return (voxel.z * size.y + voxel.y) * size.x + voxel.x;
  }

  /// For each voxel of a word, its neighbour at x - 1, and at x + 1.
  constexpr Word left_of(Index word) const { return words[word] << 1 | words[word - 1] >> (kWordBits - 1); }
  constexpr Word right_of(Index word) const { return words[word] >> 1 | words[word + 1] << (kWordBits - 1); }
};

/// The memory behind a BitGrid, on the context's device. Copies share it.
class BitMask {
 public:
  /// All zeros.
  BitMask(const Context& context, const Index3& size);

  const BitGrid& grid() const { return grid_; }

 private:
  BitGrid grid_;
  Buffer<Word> storage_;
};

/// Which voxels of an image the set bits stand for.
enum class BitsFor { set_voxels, unset_voxels };

/// The mask as uint8 on the context's device, set where not 0. Unlike `to_mask` it copies only if it must.
Image as_byte_mask(const Context& context, const Image& mask);

/// Packs a mask of any pixel type, from any device.
BitMask pack_bits(const Context& context, const Image& mask, BitsFor meaning = BitsFor::set_voxels);

/// The uint8 image of 0 and 1 that `pack_bits` turns into these bits.
Image unpack_bits(const Context& context, const BitMask& bits, const Geometry& geometry,
                  BitsFor meaning = BitsFor::set_voxels);

/// `to_host` for a uint8 image of 0 and 1. It crosses the bus as bits, and only its set parts are written.
Image mask_to_host(const Context& context, const Image& mask);

/// Turns a word of set voxels into one of the given meaning, or back. `remaining` voxels are left of the row.
constexpr Word with_meaning(Word word, BitsFor meaning, Index remaining) {
  if (meaning == BitsFor::set_voxels) return word;
  return remaining >= kWordBits ? ~word : ~word & bits_through(static_cast<int>(remaining) - 1);
}

// The target holds zeros beforehand.
void pack_bits_cpu(const Context& context, const std::uint8_t* voxels, BitsFor meaning, const BitGrid& bits);
void pack_bits_cuda(const Context& context, const std::uint8_t* voxels, BitsFor meaning, const BitGrid& bits);
void unpack_bits_cpu(const Context& context, const BitGrid& bits, BitsFor meaning, std::uint8_t* voxels);
void unpack_bits_cuda(const Context& context, const BitGrid& bits, BitsFor meaning, std::uint8_t* voxels);

}  // namespace tubula
