#include "tubula/io/files/output_folder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/staging.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// Changes to the destination, which are undone unless they are kept.
class Changes {
 public:
  explicit Changes(fs::path backup_folder) : backup_folder_(std::move(backup_folder)) {}
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  ~Changes() {
    std::error_code ignored;
    for (; !changes_.empty(); changes_.pop_back()) {
      const auto& [target, backup] = changes_.back();
      if (backup.empty()) {
        fs::remove(target, ignored);
      } else {
        fs::rename(backup, target, ignored);
      }
    }
  }

  void make_folder(const fs::path& target) {
    std::error_code error;
    if (fs::create_directory(target, error)) changes_.push_back({target, {}});
    if (error) fail_to_write(target, error);
  }

  void move_in(const fs::path& source, const fs::path& target) {
    std::error_code error;
    fs::path backup;
    if (is_taken(target)) {
      // A link, unlike a move, leaves the old file in place until the new one replaces it.
      backup = next_backup();
      fs::create_hard_link(target, backup, error);
    }
    fs::rename(source, target, error);
    if (error) fail_to_write(target, error);
    changes_.push_back({target, backup});
  }

  void remove(const fs::path& target) {
    if (!is_taken(target)) return;
    std::error_code error;
    const fs::path backup = next_backup();
    fs::rename(target, backup, error);
    if (error) fail_to_write(target, error);
    changes_.push_back({target, backup});
  }

  void keep() { changes_.clear(); }

 private:
  struct Change {
    fs::path target;
    fs::path backup;  ///< Empty if the target is new.
  };

  fs::path next_backup() const {
    return backup_folder_ / fmt::format("{}{}", kStagingPrefix, changes_.size());
  }

  fs::path backup_folder_;
  std::vector<Change> changes_;
};

}  // namespace

OutputFolder::OutputFolder(const fs::path& folder, const std::vector<std::string>& names, Overwrite overwrite,
                           Safeguard safeguard)
    : overwrite_(overwrite), safeguard_(std::move(safeguard)) {
  for (const fs::path& part : folder) {
    if (missing_.empty() && is_taken(base_ / part)) {
      base_ /= part;
    } else {
      missing_ = (missing_ / part).lexically_normal();
      if (missing_ == ".") missing_.clear();
    }
  }
  // Trying is the only sure test of whether a place is writable.
  const fs::path wanted = names.size() == 1 ? folder / names.front() : folder;
  remove_staging_folder(make_staging_folder(base_, wanted));
  for (const std::string& name : names) check(name);
}

OutputFolder::~OutputFolder() {
  discard();
}

fs::path OutputFolder::stage(const std::string& name) {
  const auto hold = hold_staging();
  if (staging_.empty()) staging_ = make_staging_folder(base_, base_ / missing_ / name);
  fs::path path = staging_ / missing_ / name;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) fail_to_write(path, error);
  return path;
}

void OutputFolder::commit() {
  if (staging_.empty()) return;
  const auto hold = hold_staging();
  std::vector<fs::directory_entry> entries(fs::recursive_directory_iterator(staging_), {});
  // This puts a folder before what it holds.
  std::sort(entries.begin(), entries.end());
  {
    Changes changes(staging_);
    for (const std::string& name : dropped_) {
      const fs::path target = base_ / missing_ / name;
      if (is_taken(staging_ / missing_ / name) || is_foreign(name) || safeguard_.inputs.hold(target))
        continue;
      check(name);
      changes.remove(target);
    }
    for (const fs::directory_entry& entry : entries) {
      const fs::path target = base_ / entry.path().lexically_relative(staging_);
      if (entry.is_directory()) {
        changes.make_folder(target);
      } else {
        check(entry.path().lexically_relative(staging_ / missing_));
        changes.move_in(entry.path(), target);
      }
    }
    changes.keep();
  }
  discard();
}

bool OutputFolder::is_foreign(const std::string& name) const {
  return safeguard_.earlier && !safeguard_.earlier->contains(name);
}

void OutputFolder::check(const std::string& name) const {
  const fs::path target = base_ / missing_ / name;
  std::error_code error;
  const fs::file_status status = fs::status(target, error);
  if (error == std::errc::filename_too_long) fail_to_write(target, error);
  if (!is_taken(target)) return;
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    throw Error(
        ErrorKind::usage,
        fmt::format("cannot write {}: it is a folder or device; choose another name", target.string()));
  }
  safeguard_.inputs.refuse_to_replace(target);
  if (is_foreign(name)) {
    throw Error(
        ErrorKind::usage,
        worded("{} exists already, and no earlier run of this kind wrote it, so not even <force=true> "
               "replaces it; move it, or choose another place",
               target.string()));
  }
  if (overwrite_ == Overwrite::refuse) {
    throw Error(ErrorKind::usage, worded("{} exists already; add <force=true> to overwrite it, or choose "
                                         "another place",
                                         target.string()));
  }
}

void OutputFolder::discard() noexcept {
  if (!staging_.empty()) remove_staging_folder(staging_);
  staging_.clear();
}

void write_text(std::string_view text, const fs::path& path) {
  const std::string name = path.filename();
  OutputFolder folder(path.parent_path(), {name}, Overwrite::allow);
  write_file(folder.stage(name), {text});
  folder.commit();
}

}  // namespace tubula
