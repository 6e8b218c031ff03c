#pragma once

#include <cctype>
#include <filesystem>
#include <string>
#include <string_view>

namespace tubula {

/// Whether the file's name ends in `ending`, which is in lower case, in any letter case.
inline bool has_ending(const std::filesystem::path& path, std::string_view ending) {
  std::string text = path.filename().string();
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text.ends_with(ending);
}

}  // namespace tubula
