#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string_view>

namespace tubula::test {

/// The root of the source tree.
std::filesystem::path checkout();

/// A file or folder of the real test data, from TUBULA_DATA or else from ../shared/data beside the checkout.
std::optional<std::filesystem::path> find_data(std::string_view relative_path);

/// A new, empty folder that is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace tubula::test

/// Declares `variable` as the path of some real data, or skips the test.
#define TUBULA_DATA_OR_SKIP(variable, relative_path)                                            \
  const std::filesystem::path variable = ::tubula::test::find_data(relative_path).value_or(""); \
  if ((variable).empty()) GTEST_SKIP() << "no " << (relative_path) << "; set TUBULA_DATA"
