#include "tubula/io/files/deflate_blocks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate_codes.hpp"

namespace tubula {
namespace {

using Symbol = std::uint16_t;

// The first three bits of a block: whether it is final, then its kind.
enum BlockKind { stored = 0, fixed_codes = 1, own_codes = 2 };
constexpr unsigned kFindable = own_codes << 1;

constexpr std::ptrdiff_t kCopyUnit = 8;
// One round of the decoder writes two literals and the longest copy, in whole units.
constexpr std::ptrdiff_t kMostInRound = 2 + 258 + kCopyUnit;

struct Codes {
  HuffmanTable<11> lengths;  ///< With the literals and the block's end.
  HuffmanTable<9> distances;
};

bool build(Codes& codes, std::span<const std::uint8_t> lengths, std::size_t first_distance) {
  return lengths[256] != 0 && codes.lengths.build(lengths.first(first_distance), kLengthMeanings.data()) &&
         codes.distances.build(lengths.subspan(first_distance), kDistanceMeanings.data());
}

bool use_fixed_codes(Codes& codes) {
  std::array<std::uint8_t, 288 + 32> lengths{};
  for (std::size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
  return build(codes, lengths, 288);
}

bool read_own_codes(BitReader& bits, Codes& codes) {
  constexpr std::array kOrder{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  const std::size_t first_distance = 257 + bits.read(5);
  const std::size_t count = first_distance + 1 + bits.read(5);
  std::array<std::uint8_t, 19> length_lengths{};
  for (const int symbol : std::span(kOrder).first(4 + bits.read(4))) length_lengths[symbol] = bits.read(3);
  HuffmanTable<7> length_code;
  if (!length_code.build(length_lengths, kLengthMeanings.data())) return false;

  std::array<std::uint8_t, 288 + 32> lengths{};
  for (std::size_t at = 0; at < count;) {
    bits.refill();
    const Meaning meaning = length_code.look_up(bits.peek());
    const unsigned symbol = bits.take(meaning);
    const std::size_t repeats = symbol < 16    ? 1
                                : symbol == 16 ? 3 + bits.read(2)
                                : symbol == 17 ? 3 + bits.read(3)
                                               : 11 + bits.read(7);
    if ((meaning & kInvalid) != 0 || repeats > count - at || (symbol == 16 && at == 0)) return false;
    std::fill_n(&lengths[at], repeats, symbol < 16 ? symbol : symbol == 16 ? lengths[at - 1] : 0);
    at += repeats;
  }
  return build(codes, std::span(lengths).first(count), first_distance);
}

/// May write up to a unit more.
[[gnu::always_inline]] inline void copy_earlier(Symbol* out, std::ptrdiff_t distance, std::ptrdiff_t length) {
  std::ptrdiff_t done = 0;
  if (distance < kCopyUnit) [[unlikely]] {
    // A short pattern also repeats at any multiple of its length.
    const std::ptrdiff_t period = distance;
    for (; distance < kCopyUnit && done < length; distance += period) {
      for (const std::ptrdiff_t end = done + period; done < end; ++done) out[done] = out[done - period];
    }
    if (done >= length) return;
  }
  do {
    std::memcpy(out + done, out + done - distance, kCopyUnit * sizeof(Symbol));
    done += kCopyUnit;
  } while (done < length);
}

/// Decodes until a rare code comes, or the end of the input or of the room is near. Leaving all that to the
/// caller keeps this loop in registers. A whole window must lie before `out`.
[[gnu::always_inline]] inline Symbol* decode_usual_symbols(BitReader& reader, const Codes& codes, Symbol* out,
                                                           const Symbol* last_start) {
  BitReader bits = reader;
  Meaning meaning = codes.lengths.look_up_short(bits.peek());
  while (out < last_start && bits.is_far_from_end()) {
    bits.refill_far_from_end();
    if ((meaning & kLiteral) != 0) {
      *out++ = bits.take_literal(meaning);
      meaning = codes.lengths.look_up_short(bits.peek());
      if ((meaning & kLiteral) != 0) {
        *out++ = bits.take_literal(meaning);
        meaning = codes.lengths.look_up_short(bits.peek());
        continue;
      }
    }
    const Meaning back = codes.distances.look_up_short(bits.peek() >> (meaning & 63));
    if (((meaning | back) & (kBlockEnd | kInvalid)) != 0) break;
    const unsigned length = bits.take(meaning);
    const unsigned distance = bits.take(back);
    // Of the 64 bits that a refill loads, a literal and a copy leave enough for this.
    meaning = codes.lengths.look_up_short(bits.peek());
    copy_earlier(out, distance, length);
    out += length;
  }
  reader = bits;
  return out;
}

#ifdef __x86_64__
/// Shifts by a variable count are most of the work, and BMI2 has fast ones.
[[gnu::target("avx2,bmi,bmi2")]] Symbol* decode_with_bmi2(BitReader& bits, const Codes& codes, Symbol* out,
                                                          const Symbol* last_start) {
  return decode_usual_symbols(bits, codes, out, last_start);
}
#endif

Symbol* decode_fast(BitReader& bits, const Codes& codes, Symbol* out, const Symbol* last_start) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    return decode_with_bmi2(bits, codes, out, last_start);
#endif
  return decode_usual_symbols(bits, codes, out, last_start);
}

/// The end of what was written, or null.
Symbol* decode_block(BitReader& bits, const Codes& codes, Symbol* out, const Symbol* limit) {
  for (;;) {
    bits.refill();
    out = decode_fast(bits, codes, out, limit - kMostInRound);
    bits.refill();
    const Meaning meaning = codes.lengths.look_up(bits.peek());
    const unsigned value = bits.take(meaning);
    if ((meaning & kInvalid) != 0 || limit - out <= kMostInRound || bits.is_past_end()) return nullptr;
    if ((meaning & kBlockEnd) != 0) return out;
    if ((meaning & kLiteral) != 0) {
      *out++ = value;
      continue;
    }
    const Meaning back = codes.distances.look_up(bits.peek());
    if ((back & kInvalid) != 0) return nullptr;
    copy_earlier(out, bits.take(back), value);
    out += value;
  }
}

Symbol* copy_stored_block(std::string_view stream, BitReader& bits, Symbol* out, const Symbol* limit) {
  const std::size_t at = (bits.place() + 7) / 8;
  const auto [size, inverse] = value_at<std::array<std::uint16_t, 2>>(stream, at);
  if ((size ^ inverse) != 0xffff || at + 4 + size > stream.size() || size > limit - out) return nullptr;
  bits = BitReader(stream, 8 * (at + 4 + size));
  return std::copy_n(reinterpret_cast<const std::uint8_t*>(stream.data()) + at + 4, size, out);
}

/// How many 128ths of all codes four lengths of three bits each take up.
constexpr auto kShareOfFourLengths = [] {
  std::array<std::uint16_t, 1 << 12> shares{};
  for (unsigned lengths = 0; lengths < shares.size(); ++lengths) {
    for (unsigned shift = 0; shift < 12; shift += 3)
      shares[lengths] += (128U >> (lengths >> shift & 7)) & 127;
  }
  return shares;
}();

/// A quick test that few places pass: whether the code of the code lengths is complete. It has no branch to
/// mispredict.
bool may_start_block(std::string_view stream, std::size_t place) {
  const auto bits_at = [&](std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, stream.data() + at / 8, sizeof(word));
    return word >> at % 8;
  };
  const unsigned count = 4 + (bits_at(place + 13) & 15);
  const std::uint64_t lengths = bits_at(place + 17) & ((std::uint64_t{1} << 3 * count) - 1);
  unsigned filled = 0;
  for (unsigned shift = 0; shift < 60; shift += 12) filled += kShareOfFourLengths[lengths >> shift & 0xfff];
  return filled == 128;
}

}  // namespace

std::optional<std::size_t> find_deflate_block(std::string_view stream, std::size_t first, std::size_t last) {
  constexpr std::size_t kStep = 48;
  Codes codes;
  // The quick test reads this far ahead, and a block so near the end is not worth finding.
  constexpr std::size_t kLastBytes = 24;
  last = std::min(last, 8 * (std::max(stream.size(), kLastBytes) - kLastBytes));
  for (std::size_t base = first; base < last; base += kStep) {
    const std::uint64_t word = BitReader(stream, base).peek();
    std::uint64_t starts = ~word & ~(word >> 1) & word >> 2 & ((std::uint64_t{1} << kStep) - 1);
    for (; starts != 0; starts &= starts - 1) {
      const std::size_t place = base + std::countr_zero(starts);
      if (!may_start_block(stream, place)) continue;
      if (BitReader bits(stream, place + 3); place < last && read_own_codes(bits, codes)) return place;
    }
  }
  return std::nullopt;
}

std::optional<DecodedBlocks> decode_deflate_blocks(std::string_view stream, std::size_t start,
                                                   std::size_t stop, std::span<std::uint16_t> workspace) {
  Symbol* const first = workspace.data() + kDeflateWindow;
  const Symbol* const limit = workspace.data() + workspace.size();
  std::iota(workspace.data(), first, kFirstReference);
  Symbol* out = first;
  Codes codes;
  for (BitReader bits(stream, start);;) {
    const std::size_t place = bits.place();
    const unsigned header = bits.read(3);
    if (place >= stop && header == kFindable) return {{place, {first, out}, false}};
    const unsigned kind = header >> 1;
    if (kind == stored) {
      out = copy_stored_block(stream, bits, out, limit);
    } else {
      const bool has_codes =
          kind == fixed_codes ? use_fixed_codes(codes) : kind == own_codes && read_own_codes(bits, codes);
      out = has_codes ? decode_block(bits, codes, out, limit) : nullptr;
    }
    if (out == nullptr || bits.is_past_end()) return std::nullopt;
    if ((header & 1) != 0) return {{bits.place(), {first, out}, true}};
  }
}

}  // namespace tubula
