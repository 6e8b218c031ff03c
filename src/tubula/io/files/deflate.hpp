#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tubula {

enum class Wrapper { none, zlib, gzip };

struct Inflated {
  std::shared_ptr<void> storage;
  std::string_view bytes;

  /// The bytes from `offset` on, as the storage of an image.
  std::shared_ptr<void> share_from(std::size_t offset) const {
    return {storage, const_cast<char*>(bytes.data()) + offset};
  }
};

inline constexpr std::string_view kGzipSignature = "\x1f\x8b";

/// A header may promise anything, but no stream grows by more than this factor.
inline constexpr std::size_t kMostInflation = 1032;

/// Zeros, of which the one at `aligned_offset` is aligned for SIMD.
Inflated blank_content(std::size_t size, std::size_t aligned_offset);

/// Decompresses a whole stream, or several gzip members, and checks any checksum. Nothing if it is cut short
/// or corrupt. It is fastest if `expected_size` is enough. The byte at `aligned_offset` is aligned for SIMD.
/// 0 threads are one for each core.
std::optional<Inflated> inflate(std::string_view bytes, Wrapper wrapper, std::size_t expected_size,
                                std::size_t aligned_offset = 0, int threads = 1);

/// The first `count` bytes of a gzip file's content, or as many as can be decoded.
std::string inflate_start(std::string_view gzip, std::size_t count);

}  // namespace tubula
