#include "tubula/io/files/inputs.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/io/image/companions.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

}  // namespace

struct Inputs::State {
  std::mutex mutex;
  /// Finding a series' files reads their headers, so it waits until a file stands in an output's way.
  std::vector<fs::path> unexplored;
  std::set<FileIdentity> files;
};

Inputs::Inputs() : state_(std::make_shared<State>()) {}

void Inputs::add(const fs::path& path) const {
  const std::lock_guard lock(state_->mutex);
  state_->unexplored.push_back(path);
}

bool Inputs::hold(const fs::path& file) const {
  const auto wanted = identity_of(file);
  if (!wanted) return false;
  const std::lock_guard lock(state_->mutex);
  // `scan/*.dcm` names one series many times.
  std::set<fs::path> found;
  for (const fs::path& input : state_->unexplored) {
    if (found.contains(input)) continue;
    for (const fs::path& part : files_of(input)) found.insert(part);
  }
  state_->unexplored.clear();
  for (const fs::path& part : found) {
    if (const auto identity = identity_of(part)) state_->files.insert(*identity);
  }
  return state_->files.contains(*wanted);
}

void Inputs::refuse_to_replace(const fs::path& file) const {
  if (!hold(file)) return;
  throw Error(
      ErrorKind::usage,
      fmt::format("cannot write {}: it is one of this run's inputs; choose another place", file.string()));
}

}  // namespace tubula
