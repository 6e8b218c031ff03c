#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tubula {

/// A checksum that tells whether an input has changed. It is no defence against forgery.
class Fingerprint {
 public:
  Fingerprint& add(std::string_view text);

  /// The bytes that `read_image` could use: a file's, with its data file's if it is only a header, or those
  /// of a folder's files. What cannot be read is left for `read_image` to report. Nothing under `output`
  /// counts.
  Fingerprint& add_image(const std::filesystem::path& path, const std::filesystem::path& output);

  /// Sixteen hexadecimal digits.
  std::string text() const;

 private:
  void add_file(const std::filesystem::path& path);
  void add_folder(const std::filesystem::path& path, const std::filesystem::path& output);

  std::uint64_t sum_ = 0;
};

}  // namespace tubula
