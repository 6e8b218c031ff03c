#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/io/files/inputs.hpp"

namespace tubula {

enum class Overwrite { refuse, allow };

/// Names within an output folder.
using FileNames = std::set<std::string>;

/// What not even `Overwrite::allow` replaces or removes.
struct Safeguard {
  Inputs inputs;
  /// Where Tubula chooses the names, and not the user: the files that an earlier run wrote. No other is
  /// touched.
  std::optional<FileNames> earlier;
};

/// Files that appear in a folder together or not at all. They are written to a hidden folder, and `commit`
/// moves them in. Without a commit nothing stays behind. Other files in the folder are never touched.
class OutputFolder {
 public:
  /// Checks at once, changing nothing, that `folder` can be made or written to and that `names` may be
  /// written there. Construct it before the work. A name may start with subfolders.
  OutputFolder(const std::filesystem::path& folder, const std::vector<std::string>& names,
               Overwrite overwrite, Safeguard safeguard = {});
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// The constructor's check, for a name that is known only later.
  void check(const std::string& name) const;

  bool is_input(const std::string& name) const { return safeguard_.inputs.hold(base_ / missing_ / name); }

  /// Where to write the file `name`, which need not have been given to the constructor.
  std::filesystem::path stage(const std::string& name);

  /// The commit removes an earlier file `name`, which would not belong with the new ones, unless one is
  /// staged to replace it or the safeguard covers it.
  void drop(const std::string& name) { dropped_.push_back(name); }

  /// Moves every staged file in. If one cannot be moved, the folder is put back as it was.
  void commit();

 private:
  bool is_foreign(const std::string& name) const;
  void discard() noexcept;

  std::filesystem::path base_;     ///< The folder, or its nearest ancestor that exists.
  std::filesystem::path missing_;  ///< The way from `base_` to the folder.
  std::filesystem::path staging_;  ///< Mirrors `base_`. Empty until a file is staged.
  std::vector<std::string> dropped_;
  Overwrite overwrite_;
  Safeguard safeguard_;
};

/// Writes a file that appears whole or not at all, replacing any earlier one.
void write_text(std::string_view text, const std::filesystem::path& path);

}  // namespace tubula
