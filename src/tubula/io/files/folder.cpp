#include "tubula/io/files/file.hpp"

#include <algorithm>

namespace tubula {

namespace fs = std::filesystem;

std::vector<fs::directory_entry> list_files(const fs::path& folder, Depth depth) {
  std::vector<fs::directory_entry> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const bool hidden = entry->path().filename().string().starts_with('.');
      if (hidden || depth == Depth::top) entry.disable_recursion_pending();
      if (!hidden && entry->is_regular_file()) files.push_back(*entry);
    }
  } catch (const fs::filesystem_error& error) {
    fail_to_read(error.path1().empty() ? folder : error.path1(), error.code().message());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string without_digits(const fs::path& path) {
  std::string text = path;
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

}  // namespace tubula
