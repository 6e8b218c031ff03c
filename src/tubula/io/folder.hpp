#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tubula {

enum class Depth { top, all };

/// The files in `folder` that are not hidden, sorted by path.
std::vector<std::filesystem::directory_entry> list_files(const std::filesystem::path& folder, Depth depth);

/// What the names of numbered files have in common.
std::string without_digits(const std::filesystem::path& path);

}  // namespace tubula
