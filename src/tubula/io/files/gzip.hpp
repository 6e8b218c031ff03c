#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace tubula {

/// As `write_file`, compressed in pieces on all threads. The bytes do not depend on their number. The file is
/// a single gzip member, because some viewers read only the first.
void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

}  // namespace tubula
