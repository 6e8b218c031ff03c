#pragma once

// Gzip files that all threads write and read. Such a file is a single member, because some viewers read only
// the first. It is compressed in pieces that do not refer to each other, and a field of its header that other
// programs skip lists their lengths.

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "tubula/io/deflate.hpp"

namespace tubula {

/// As `write_file`, compressed. The bytes do not depend on the number of threads.
void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

/// As `inflate`, for any gzip file. 0 threads are one for each core.
std::optional<Inflated> read_gzip(std::string_view bytes, int threads, std::size_t expected_size,
                                  std::size_t aligned_offset = 0);

}  // namespace tubula
