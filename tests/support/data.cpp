#include "support/data.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace tubula::test {

namespace fs = std::filesystem;

fs::path checkout() {
  return TUBULA_CHECKOUT;
}

std::optional<fs::path> find_data(std::string_view relative_path) {
  const char* chosen = std::getenv("TUBULA_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (chosen != nullptr && fs::exists(fs::path(chosen) / relative_path))
    return fs::path(chosen) / relative_path;
  const fs::path beside = checkout().parent_path() / "shared/data" / relative_path;
  return fs::exists(beside) ? std::optional(beside) : std::nullopt;
}

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "tubula-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tubula::test
