#pragma once

#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula {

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
