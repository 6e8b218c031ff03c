#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "tubula/core/error.hpp"

namespace tubula {

/// Throws an input error that names the file.
[[noreturn]] void fail_to_read(const std::filesystem::path& path, const Message& cause);

/// The same, for a file that is cut short or corrupt.
[[noreturn]] void fail_as_damaged(const std::filesystem::path& path, std::string_view detail);

/// Throws an input error if there is no such file or folder.
void check_input_exists(const std::filesystem::path& path);

/// The same for the file that holds the voxels of `header`.
void check_data_file_exists(const std::filesystem::path& header, const std::filesystem::path& data);

/// Throws a resource error if the cause is a lack of space, else a usage error.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::error_code cause);

/// The start of the names of the hidden folders in which files are staged. Messages leave them out of paths.
inline constexpr std::string_view kStagingPrefix = ".tubula-partial-";

/// The content of a file. One that is missing, unreadable or empty is an input error.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  std::string_view bytes() const { return {static_cast<const char*>(mapping_.get()), size_}; }

 private:
  std::shared_ptr<void> mapping_;
  std::size_t size_ = 0;
};

/// The first kilobyte of a file, by which one of Tubula's own is known. Empty if it cannot be read.
std::string start_of(const std::filesystem::path& path);

/// Writes bytes straight to the file at `path`, which should be a staged one.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void append(std::string_view bytes);
  /// Network file systems report a failed write only here.
  void close();

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Writes `pieces` one after the other, as an `OutputFile`.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

enum class Depth { top, all };

/// The files in `folder` that are not hidden, sorted by path.
std::vector<std::filesystem::directory_entry> list_files(const std::filesystem::path& folder, Depth depth);

}  // namespace tubula
