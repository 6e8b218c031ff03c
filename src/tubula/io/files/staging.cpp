#include "tubula/io/files/staging.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <string>

#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

struct Register {
  std::recursive_mutex mutex;
  std::map<fs::path, int> folders;  ///< With the descriptor that locks each.
  std::set<fs::path> swept;
};

Register& the_register() {
  // Never destroyed, since a signal may come while the program exits.
  static auto* const instance = new Register;
  return *instance;
}

/// Locks tell only of this machine, and a folder may be shared with others. So names say where they were
/// made.
const std::string& own_prefix() {
  static const auto* const prefix = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return new std::string(std::string(kStagingPrefix) + boot.substr(0, 8) + '-');
  }();
  return *prefix;
}

/// -1 if another holds the lock, or the file system has none. The lock goes when the process does.
int lock_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0) return descriptor;
  close(descriptor);
  return -1;
}

/// Removes what killed runs have left. An empty folder may be one that its maker is about to lock.
void sweep(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent.empty() ? "." : parent, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(own_prefix())) continue;
    std::error_code ignored;
    if (fs::is_empty(*entry, ignored)) continue;
    if (const int lock = lock_folder(*entry); lock >= 0) {
      fs::remove_all(*entry, ignored);
      close(lock);
    }
  }
}

}  // namespace

fs::path make_staging_folder(const fs::path& parent, const fs::path& wanted) {
  const auto hold = hold_staging();
  const bool is_staged = parent.string().find(kStagingPrefix) != std::string::npos;
  if (!is_staged && the_register().swept.insert(parent).second) sweep(parent);
  std::string pattern = (parent / own_prefix()).string() + "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_to_write(wanted, {errno, std::generic_category()});
  the_register().folders.emplace(pattern, lock_folder(pattern));
  return pattern;
}

void remove_staging_folder(const fs::path& folder) noexcept {
  const auto hold = hold_staging();
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  if (const auto entry = the_register().folders.extract(folder); entry && entry.mapped() >= 0)
    close(entry.mapped());
}

std::unique_lock<std::recursive_mutex> hold_staging() {
  return std::unique_lock(the_register().mutex);
}

void abandon_staging() noexcept {
  // A writer may add or rename a file while its folder is being emptied, but has only a few to write.
  constexpr int kAttempts = 100;
  the_register().mutex.lock();
  for (const auto& [folder, lock] : the_register().folders) {
    std::error_code ignored;
    for (int attempt = 0; attempt < kAttempts && fs::exists(folder, ignored); ++attempt)
      fs::remove_all(folder, ignored);
  }
}

}  // namespace tubula
