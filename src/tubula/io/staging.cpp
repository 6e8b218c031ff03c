#include "tubula/io/staging.hpp"

#include <cerrno>
#include <cstdlib>
#include <set>
#include <string>

#include "tubula/io/file.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

struct Register {
  std::recursive_mutex mutex;
  std::set<fs::path> folders;
};

Register& the_register() {
  // Never destroyed, since a signal may come while the program exits.
  static auto* const instance = new Register;
  return *instance;
}

}  // namespace

fs::path make_staging_folder(const fs::path& parent, const fs::path& wanted) {
  const auto hold = hold_staging();
  std::string pattern = (parent / kStagingPrefix).string() + "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_to_write(wanted, {errno, std::generic_category()});
  the_register().folders.insert(pattern);
  return pattern;
}

void remove_staging_folder(const fs::path& folder) noexcept {
  const auto hold = hold_staging();
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  the_register().folders.erase(folder);
}

std::unique_lock<std::recursive_mutex> hold_staging() {
  return std::unique_lock(the_register().mutex);
}

void abandon_staging() noexcept {
  // A writer may add or rename a file while its folder is being emptied, but has only a few to write.
  constexpr int kAttempts = 100;
  the_register().mutex.lock();
  for (const fs::path& folder : the_register().folders) {
    std::error_code ignored;
    for (int attempt = 0; attempt < kAttempts && fs::exists(folder, ignored); ++attempt)
      fs::remove_all(folder, ignored);
  }
}

}  // namespace tubula
