#pragma once

#include <optional>
#include <string_view>

#include "tubula/io/files/deflate.hpp"

namespace tubula {

/// Decompresses an ordinary gzip or zlib stream of exactly `size` bytes on several threads, and checks its
/// checksum. Each thread seeks a block in its piece of the stream and decodes from there. Nothing if that
/// would not pay or did not work, for whatever reason: `inflate` has the last word.
std::optional<Inflated> inflate_in_parallel(std::string_view bytes, Wrapper wrapper, int threads,
                                            std::size_t size, std::size_t aligned_offset = 0);

}  // namespace tubula
