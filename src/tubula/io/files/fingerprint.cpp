#include "tubula/io/files/fingerprint.hpp"

#include <fmt/format.h>
#include <isa-l/crc64.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "tubula/io/image/companions.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPieceBytes = std::size_t{1} << 18;

std::uint64_t extended(std::uint64_t sum, std::string_view bytes) {
  return crc64_ecma_refl(sum, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace

Fingerprint& Fingerprint::add(std::string_view text) {
  sum_ = extended(extended(sum_, text), fmt::format("\n{}\n", text.size()));
  return *this;
}

Fingerprint& Fingerprint::add_image(const fs::path& path, const fs::path& output) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) add_folder(path, output);
  if (!fs::is_regular_file(path, ignored)) return *this;
  add_file(path);
  for (const fs::path& file : other_files_of(path)) add_file(file);
  return *this;
}

std::string Fingerprint::text() const {
  return fmt::format("{:016x}", sum_);
}

void Fingerprint::add_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string piece(kPieceBytes, 0);
  while (file.read(piece.data(), kPieceBytes).gcount() > 0)
    sum_ = extended(sum_, {piece.data(), static_cast<std::size_t>(file.gcount())});
}

void Fingerprint::add_folder(const fs::path& path, const fs::path& output) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    entries.push_back(entry->path());
  std::sort(entries.begin(), entries.end());
  for (const fs::path& entry : entries) {
    if (entry.filename().string().starts_with('.') || fs::equivalent(entry, output, error)) continue;
    if (fs::is_regular_file(entry, error)) add_file(entry);
    if (fs::is_directory(fs::symlink_status(entry, error))) add_folder(entry, output);
  }
}

}  // namespace tubula
