#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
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

/// Decompresses a whole stream, or several gzip members, and checks any checksum. Nothing if it is cut short
/// or corrupt. It is fastest if `expected_size` is enough. The byte at `aligned_offset` is aligned for SIMD.
std::optional<Inflated> inflate(std::string_view bytes, Wrapper wrapper, std::size_t expected_size,
                                std::size_t aligned_offset = 0);

/// As `write_file`, compressed. The file is a single gzip member, because some viewers read only the first.
void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

}  // namespace tubula
