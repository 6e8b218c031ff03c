#include "tubula/io/picture.hpp"

#include <isa-l/crc.h>

#include <charconv>
#include <cstdint>
#include <map>
#include <set>

#include "tubula/io/bytes.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/header_checks.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/palette.hpp"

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

bool png_has_palette(std::string_view bytes) {
  constexpr std::size_t kColourTypeAt = 25;
  return value_at<std::uint8_t>(bytes, kColourTypeAt) == 3;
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

/// libtiff takes a broken link between pages for the end of the stack, and ITK takes all pages to be like the
/// first. Returns whether the pixels are indices: into a palette, or of under 8 bits.
bool check_tiff_pages(const std::filesystem::path& path, std::string_view bytes) {
  const bool big_endian = bytes.starts_with('M');
  const auto number = [&](std::size_t at, std::size_t size) -> std::uint64_t {
    if (at > bytes.size() || size > bytes.size() - at) fail_as_damaged(path, "a page is missing");
    if (size == 2) return value_at<std::uint16_t>(bytes, at, big_endian);
    return size == 4 ? value_at<std::uint32_t>(bytes, at, big_endian)
                     : value_at<std::uint64_t>(bytes, at, big_endian);
  };
  constexpr int kPageKind = 254;
  constexpr int kWidth = 256;
  constexpr int kHeight = 257;
  constexpr int kBits = 258;
  constexpr int kInterpretation = 262;
  constexpr int kPalette = 3;
  constexpr int kShort = 3;
  const bool big_tiff = number(2, 2) == '+';
  const std::size_t link_size = big_tiff ? 8 : 4;
  const std::size_t count_size = big_tiff ? 8 : 2;
  bool indexed = false;
  std::set<std::uint64_t> pages;
  std::set<std::pair<std::uint64_t, std::uint64_t>> sizes;
  for (std::size_t at = number(link_size, link_size); at != 0; at = number(at, link_size)) {
    if (!pages.insert(at).second) fail_as_damaged(path, "its pages form a ring");
    std::map<std::uint64_t, std::uint64_t> fields;
    std::uint64_t entries = number(at, count_size);
    for (at += count_size; entries > 0; --entries, at += 4 + 2 * link_size) {
      fields[number(at, 2)] = number(at + 4 + link_size, number(at + 2, 2) == kShort ? 2 : 4);
    }
    const bool is_thumbnail = fields[kPageKind] % 2 == 1;
    if (is_thumbnail) continue;
    sizes.emplace(fields[kWidth], fields[kHeight]);
    indexed = fields[kBits] < 8 || fields[kInterpretation] == kPalette;
  }
  if (sizes.size() > 1) fail_to_read(path, "its pages differ in size; save only the slices of one volume");
  return indexed;
}

/// The number after `key` in `text`, or 1.
Index count_after(std::string_view text, std::string_view key) {
  Index count = 1;
  if (const std::size_t at = text.find(key); at != std::string_view::npos) {
    std::from_chars(text.data() + at + key.size(), text.data() + text.size(), count);
  }
  return count;
}

/// ImageJ and OME lay time and channels out as pages, which would pass for more slices.
void check_pages_are_slices(const std::filesystem::path& path, std::string_view description, Index pages) {
  const bool imagej = description.starts_with("ImageJ=");
  const Index slices = count_after(description, imagej ? "\nslices=" : " SizeZ=\"");
  const bool ome = description.find("<OME") != std::string_view::npos;
  if ((imagej || ome) && slices > 1) check_no_further_axis(path, pages / slices);
  // Beyond 4 GB, ImageJ lists only the first page.
  if (imagej && count_after(description, "\nimages=") > pages) {
    fail_to_read(path, "it is an ImageJ stack that does not list its pages; save it as NRRD or BigTIFF");
  }
}

}  // namespace

Image read_picture(const std::filesystem::path& path, ImageFormat format) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (format == ImageFormat::png && !png_is_whole(bytes))
    fail_as_damaged(path, "a chunk is missing or corrupt");
  if (format == ImageFormat::jpeg && !jpeg_is_whole(bytes)) fail_as_damaged(path, "the picture has no end");
  const bool indexed = (format == ImageFormat::tiff && check_tiff_pages(path, bytes)) ||
                       (format == ImageFormat::png && png_has_palette(bytes));
  const ItkReader reader(path, format);
  check_pages_are_slices(path, reader.note("ImageDescription"), reader.geometry().size.z);
  // ITK expands indices to colours, grey or not.
  return indexed ? one_channel_if_grey(reader.read()) : reader.read();
}

}  // namespace tubula
