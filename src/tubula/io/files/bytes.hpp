#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

namespace tubula {

static_assert(std::endian::native == std::endian::little, "files are read and written as little-endian");

/// The value that is stored at `offset`. Bytes beyond the end count as zero.
template <class T>
T value_at(std::string_view bytes, std::size_t offset, bool big_endian = false) {
  std::array<char, sizeof(T)> raw{};
  if (offset < bytes.size()) bytes.copy(raw.data(), raw.size(), offset);
  if (big_endian) std::ranges::reverse(raw);
  return std::bit_cast<T>(raw);
}

template <class T>
std::string_view bytes_of(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

/// For C libraries, not all of which promise to leave their input alone.
inline unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
}

}  // namespace tubula
