#include <algorithm>
#include <array>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/binary/bit_mask.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/binary/bit_mask_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

using ByteTag = hn::CappedTag<std::uint8_t, kWordBits>;
constexpr int kByteLanes = hn::MaxLanes(ByteTag());

TUBULA_LANE_FUNCTION Word pack_word(const std::uint8_t* voxels) {
  const ByteTag bytes;
  Word word = 0;
  for (int bit = 0; bit < kWordBits; bit += kByteLanes) {
    Word part = 0;
    hn::StoreMaskBits(bytes, hn::LoadU(bytes, voxels + bit) != hn::Zero(bytes),
                      reinterpret_cast<std::uint8_t*>(&part));
    word |= part << bit;
  }
  return word;
}

TUBULA_LANE_FUNCTION void unpack_word(Word word, std::uint8_t* voxels) {
  const ByteTag bytes;
  for (int bit = 0; bit < kWordBits; bit += kByteLanes) {
    const Word part = word >> bit;
    const auto set = hn::LoadMaskBits(bytes, reinterpret_cast<const std::uint8_t*>(&part));
    hn::StoreU(hn::IfThenElseZero(set, hn::Set(bytes, 1)), bytes, voxels + bit);
  }
}

void pack_rows(const std::uint8_t* voxels, BitsFor meaning, const BitGrid& bits, Index begin, Index end) {
  const Index width = bits.size.x;
  for (Index row = begin; row < end; ++row) {
    const std::uint8_t* source = voxels + row * width;
    Word* target = bits.row(row % bits.size.y, row / bits.size.y);
    Index x = 0;
    for (; x + kWordBits <= width; x += kWordBits)
      *target++ = with_meaning(pack_word(source + x), meaning, kWordBits);
    if (x == width) continue;
    std::array<std::uint8_t, kWordBits> tail{};
    std::copy(source + x, source + width, tail.begin());
    *target = with_meaning(pack_word(tail.data()), meaning, width - x);
  }
}

void unpack_rows(const BitGrid& bits, BitsFor meaning, std::uint8_t* voxels, Index begin, Index end) {
  const Index width = bits.size.x;
  for (Index row = begin; row < end; ++row) {
    const Word* source = bits.row(row % bits.size.y, row / bits.size.y);
    for (Index x = 0; x < width; x += kWordBits) {
      const Word word = with_meaning(*source++, meaning, width - x);
      if (word == 0) continue;
      std::uint8_t* target = voxels + row * width + x;
      if (x + kWordBits <= width) {
        unpack_word(word, target);
      } else {
        for_each_bit(word, [target](int bit) { target[bit] = 1; });
      }
    }
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {
namespace {

Index rows_per_piece(const BitGrid& bits) {
  return divide_up(Index{1} << 18, bits.size.x);
}

}  // namespace

HWY_EXPORT(pack_rows);
HWY_EXPORT(unpack_rows);

void pack_bits_cpu(const Context& context, const std::uint8_t* voxels, BitsFor meaning, const BitGrid& bits) {
  parallel_for(context, bits.size.y * bits.size.z, rows_per_piece(bits), [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(pack_rows)(voxels, meaning, bits, begin, end);
  });
}

void unpack_bits_cpu(const Context& context, const BitGrid& bits, BitsFor meaning, std::uint8_t* voxels) {
  parallel_for(context, bits.size.y * bits.size.z, rows_per_piece(bits), [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(unpack_rows)(bits, meaning, voxels, begin, end);
  });
}

}  // namespace tubula
#endif
