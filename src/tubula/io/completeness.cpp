#include "tubula/io/completeness.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <set>
#include <string>

#include "tubula/io/bytes.hpp"
#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/itk_file.hpp"

namespace tubula {
namespace {

bool png_is_whole(std::string_view bytes) {
  constexpr std::size_t kFraming = 12;  // A chunk's length, type and checksum.
  for (std::size_t at = 8; at + kFraming <= bytes.size();) {
    const std::size_t length = value_at<std::uint32_t>(bytes, at, true);
    const std::string_view chunk = bytes.substr(at + 4, 4 + length);
    at += kFraming + length;
    // libpng forgives a bad checksum on an optional chunk, whose type starts in lower case.
    if (chunk.front() < 'a' &&
        libdeflate_crc32(0, chunk.data(), chunk.size()) != value_at<std::uint32_t>(bytes, at - 4, true)) {
      return false;
    }
    if (chunk == "IEND") return true;
  }
  return false;
}

bool jpeg_is_whole(std::string_view bytes) {
  constexpr int kFirstRestart = 0xd0;
  constexpr int kEndOfImage = 0xd9;
  for (std::size_t at = 0; (at = bytes.find('\xff', at)) != std::string_view::npos;) {
    const int marker = value_at<std::uint8_t>(bytes, ++at);
    if (marker == kEndOfImage) return true;
    const bool bare = marker <= 1 || marker == 0xff || (marker >= kFirstRestart && marker < kEndOfImage);
    // Segments are skipped, because one may hold a thumbnail with an end of its own.
    if (!bare) at += 1 + value_at<std::uint16_t>(bytes, at + 1, true);
  }
  return false;
}

/// libtiff takes a broken link between pages for the end of the stack.
bool tiff_is_whole(std::string_view bytes) {
  const bool big_endian = bytes.starts_with('M');
  const bool wide = value_at<std::uint16_t>(bytes, 2, big_endian) == '+';
  const std::size_t link_size = wide ? 8 : 4;
  std::set<std::uint64_t> seen;
  for (std::size_t link = link_size; link + link_size <= bytes.size();) {
    const std::uint64_t page = wide ? value_at<std::uint64_t>(bytes, link, big_endian)
                                    : value_at<std::uint32_t>(bytes, link, big_endian);
    if (page == 0) return !seen.empty();
    const std::uint64_t entries = wide ? value_at<std::uint64_t>(bytes, page, big_endian)
                                       : value_at<std::uint16_t>(bytes, page, big_endian);
    if (page >= bytes.size() || entries >= bytes.size() || !seen.insert(page).second) return false;
    link = wide ? page + 8 + 20 * entries : page + 2 + 12 * entries;
  }
  return false;
}

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t\r") + 1 - first));
}

/// Takes the lines of a MetaImage header off the front of `bytes`. ElementDataFile is always the last.
std::map<std::string, std::string> take_metaimage_header(const std::filesystem::path& path,
                                                         std::string_view& bytes) {
  std::map<std::string, std::string> fields;
  while (!fields.contains("ElementDataFile")) {
    if (bytes.empty()) fail_as_damaged(path, "it has no complete MetaImage header");
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      fields[trimmed(line.substr(0, equals))] = trimmed(line.substr(equals + 1));
    }
  }
  return fields;
}

void check_metaimage(const std::filesystem::path& path, std::string_view bytes) {
  auto fields = take_metaimage_header(path, bytes);
  const auto is_set = [&](const char* key) { return fields[key].find_first_of("Tt1") == 0; };
  const double promised = ItkReader(path, ImageFormat::metaimage).decoded_bytes();
  const std::string& source = fields["ElementDataFile"];
  const bool file_per_slice = source.starts_with("LIST") || source.find('%') != std::string::npos;
  if (file_per_slice || (fields.contains("BinaryData") && !is_set("BinaryData"))) return;

  const bool attached = source == "LOCAL" || source == "Local" || source == "local";
  const std::filesystem::path data_path = attached ? path : path.parent_path() / source;
  if (!attached && !std::filesystem::is_regular_file(data_path)) {
    fail_to_read(path, fmt::format("its data file {} is missing; keep the two together", data_path.string()));
  }
  const MappedFile data_file(data_path);
  if (!attached) bytes = data_file.bytes();
  if (const auto skip = std::strtoll(fields["HeaderSize"].c_str(), nullptr, 10); skip > 0) {
    bytes = data_file.bytes().substr(std::min<std::size_t>(skip, data_file.bytes().size()));
  }
  std::size_t held = bytes.size();
  if (is_set("CompressedData") && promised <= kMostInflation * static_cast<double>(held)) {
    const Wrapper wrapper = bytes.starts_with("\x1f\x8b") ? Wrapper::gzip : Wrapper::zlib;
    const auto voxels = inflate(bytes, wrapper, static_cast<std::size_t>(promised));
    if (!voxels) fail_as_damaged(data_path, "its compressed data are incomplete or corrupt");
    held = voxels->bytes.size();
  }
  if (static_cast<double>(held) < promised) {
    fail_as_damaged(data_path, fmt::format("it holds {} of {:.0f} bytes of voxels", held, promised));
  }
}

}  // namespace

void check_complete(const std::filesystem::path& path, ImageFormat format) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (format == ImageFormat::metaimage) check_metaimage(path, bytes);
  if (format == ImageFormat::png && !png_is_whole(bytes))
    fail_as_damaged(path, "a chunk is missing or corrupt");
  if (format == ImageFormat::jpeg && !jpeg_is_whole(bytes)) fail_as_damaged(path, "the picture has no end");
  if (format == ImageFormat::tiff && !tiff_is_whole(bytes)) fail_as_damaged(path, "a page is missing");
}

}  // namespace tubula
