#pragma once

// Decodes deflate data from the middle of a stream, which no library offers. What it copies from the unknown
// bytes before its start is kept as references, for the caller to fill in. Places are counted in bits.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tubula {

/// How far back a copy may reach.
inline constexpr std::size_t kDeflateWindow = 32768;

/// A symbol below this is a byte. The others count through the window before the start, from its oldest byte.
inline constexpr std::uint16_t kFirstReference = 256;

/// The first place from `first` up to `last` that holds a valid header of a block with its own codes, not the
/// final one. Rarely, that is chance.
std::optional<std::size_t> find_deflate_block(std::string_view stream, std::size_t first, std::size_t last);

struct DecodedBlocks {
  std::size_t end = 0;
  std::span<const std::uint16_t> symbols;  ///< In the workspace.
  bool is_final = false;
};

/// Decodes from the block at `start` to the end of the stream, or to the first block from `stop` on that
/// `find_deflate_block` could find. Nothing if the data are corrupt, or if they do not fit the workspace,
/// which must be larger than the window.
std::optional<DecodedBlocks> decode_deflate_blocks(std::string_view stream, std::size_t start,
                                                   std::size_t stop, std::span<std::uint16_t> workspace);

}  // namespace tubula
