#include "tubula/io/picture.hpp"

#include <isa-l/crc.h>

#include <cstdint>
#include <set>

#include "tubula/io/bytes.hpp"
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
        crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(chunk.data()), chunk.size()) !=
            value_at<std::uint32_t>(bytes, at - 4, true)) {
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

}  // namespace

Image read_picture(const std::filesystem::path& path, ImageFormat format) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (format == ImageFormat::png && !png_is_whole(bytes))
    fail_as_damaged(path, "a chunk is missing or corrupt");
  if (format == ImageFormat::jpeg && !jpeg_is_whole(bytes)) fail_as_damaged(path, "the picture has no end");
  if (format == ImageFormat::tiff && !tiff_is_whole(bytes)) fail_as_damaged(path, "a page is missing");
  return ItkReader(path, format).read();
}

}  // namespace tubula
