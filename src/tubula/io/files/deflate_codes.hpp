#pragma once

// The bits and Huffman codes of deflate (RFC 1951).

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "tubula/io/files/bytes.hpp"

namespace tubula {

/// What a code stands for, in one word. From the lowest bit: the count of its bits with the extra ones after
/// it (8), of its own alone (4), flags (4), and the value to which the extra bits are added (16).
using Meaning = std::uint32_t;

inline constexpr Meaning kLiteral = 1 << 12;
inline constexpr Meaning kBlockEnd = 1 << 13;
inline constexpr Meaning kInvalid = 1 << 14;

/// By symbol, and as yet without the code's own bits.
inline constexpr auto kLengthMeanings = [] {
  std::array<Meaning, 288> meanings{};
  for (unsigned byte = 0; byte < 256; ++byte) meanings[byte] = byte << 16 | kLiteral;
  meanings[256] = kBlockEnd;
  for (unsigned symbol = 257, length = 3; symbol < 285; ++symbol) {
    const unsigned extra = symbol < 265 ? 0 : (symbol - 261) / 4;
    meanings[symbol] = length << 16 | extra;
    length += 1 << extra;
  }
  meanings[285] = 258 << 16;
  meanings[286] = meanings[287] = kInvalid;
  return meanings;
}();

inline constexpr auto kDistanceMeanings = [] {
  std::array<Meaning, 32> meanings{};
  for (unsigned symbol = 0, distance = 1; symbol < 30; ++symbol) {
    const unsigned extra = symbol < 4 ? 0 : symbol / 2 - 1;
    meanings[symbol] = distance << 16 | extra;
    distance += 1 << extra;
  }
  meanings[30] = meanings[31] = kInvalid;
  return meanings;
}();

/// Reads zeros beyond the end, which shows in `place`.
class BitReader {
 public:
  BitReader(std::string_view stream, std::size_t place) : stream_(stream), next_(place / 8) {
    refill();
    drop(place % 8);
  }

  std::size_t place() const { return 8 * next_ - count_; }

  bool is_past_end() const { return place() > 8 * stream_.size(); }
  bool is_far_from_end() const { return next_ + sizeof(bits_) <= stream_.size(); }

  /// Makes 56 bits or more available.
  void refill() {
    if (is_far_from_end()) return refill_far_from_end();
    add(value_at<std::uint64_t>(stream_, next_));
  }
  void refill_far_from_end() {
    std::uint64_t word = 0;
    std::memcpy(&word, stream_.data() + next_, sizeof(word));
    add(word);
  }

  std::uint64_t peek() const { return bits_; }

  unsigned read(unsigned count) {
    if (count_ < count) refill();
    const unsigned value = lowest(count);
    drop(count);
    return value;
  }

  /// These two do not refill.
  unsigned take(Meaning meaning) {
    const unsigned value = (meaning >> 16) + (lowest(meaning & 63) >> (meaning >> 8 & 15));
    drop(meaning & 63);
    return value;
  }
  unsigned take_literal(Meaning meaning) {
    drop(meaning & 63);
    return meaning >> 16;
  }

 private:
  unsigned lowest(unsigned count) const { return bits_ & ((std::uint64_t{1} << count) - 1); }
  void add(std::uint64_t word) {
    bits_ |= word << count_;
    next_ += 7 - count_ / 8;
    count_ |= 56;
  }
  void drop(unsigned count) {
    bits_ >>= count;
    count_ -= count;
  }

  std::string_view stream_;
  std::size_t next_;
  std::uint64_t bits_ = 0;
  unsigned count_ = 0;
};

/// Codes of up to `Bits` bits take one look-up. Longer ones are rare, and are searched for.
template <unsigned Bits>
class HuffmanTable {
 public:
  /// Returns whether the lengths make a complete code, or one with a single symbol or none.
  bool build(std::span<const std::uint8_t> lengths, const Meaning* meanings) {
    counts_.fill(0);
    for (const std::uint8_t length : lengths) ++counts_[length];
    std::array<unsigned, kLongest + 2> next{};
    unsigned filled = 0;
    for (unsigned length = 1; length <= kLongest; ++length) {
      next[length + 1] = next[length] + counts_[length];
      filled = 2 * filled + counts_[length];
    }
    if (filled != 1U << kLongest && (next.back() > 1 || counts_[1] != next.back())) return false;
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
      if (const unsigned length = lengths[symbol])
        sorted_[next[length]++] = meanings[symbol] + length + (length << 8);
    }

    // A stream holds a code's first bit lowest, so a table for one more bit is the last one twice.
    table_[0] = kInvalid;
    first_long_code_ = first_long_ = 0;
    for (unsigned length = 1; length <= Bits; ++length, first_long_code_ *= 2) {
      std::copy_n(table_.data(), 1 << (length - 1), table_.data() + (1 << (length - 1)));
      for (unsigned i = 0; i < counts_[length]; ++i)
        table_[reversed(first_long_code_++, length)] = sorted_[first_long_++];
    }
    return true;
  }

  /// A longer code is invalid here.
  Meaning look_up_short(std::uint64_t bits) const { return table_[bits % table_.size()]; }
  Meaning look_up(std::uint64_t bits) const {
    const Meaning meaning = look_up_short(bits);
    return meaning == kInvalid ? search(bits) : meaning;
  }

 private:
  static constexpr unsigned kLongest = 15;

  static unsigned reversed(unsigned code, unsigned length) {
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return ((code & 0xff) << 8 | code >> 8) >> (16 - length);
  }

  Meaning search(std::uint64_t bits) const {
    const unsigned longest = reversed(bits & 0x7fff, kLongest);
    unsigned first_code = first_long_code_;
    for (unsigned length = Bits + 1, first = first_long_; length <= kLongest; first += counts_[length++]) {
      const unsigned rank = (longest >> (kLongest - length)) - first_code;
      if (rank < counts_[length]) return sorted_[first + rank];
      first_code = 2 * (first_code + counts_[length]);
    }
    return kInvalid;
  }

  std::array<Meaning, 1 << Bits> table_;
  std::array<Meaning, 288> sorted_;  ///< In the order of their codes.
  std::array<unsigned, kLongest + 1> counts_;
  unsigned first_long_code_ = 0;
  unsigned first_long_ = 0;
};

}  // namespace tubula
