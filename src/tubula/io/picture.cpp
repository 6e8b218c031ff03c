#include "tubula/io/picture.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <set>

#include "tubula/io/bytes.hpp"
#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/header_checks.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/orientation.hpp"
#include "tubula/io/palette.hpp"
#include "tubula/io/pixel_cast.hpp"

namespace tubula {
namespace {

/// What a file says about its pixels, and ITK does not.
struct Traits {
  bool expanded = false;  ///< Whether ITK expands them to colours, as it does with a palette or under 8 bits.
  bool inverted_inks = false;  ///< Whether CMYK is stored as Adobe does, 0 for full ink.
  int orientation = 1;
};

bool png_is_whole(std::string_view bytes, Traits& traits) {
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
    if (chunk.starts_with("eXIf")) traits.orientation = exif_orientation(chunk.substr(4));
    if (chunk == "IEND") return true;
  }
  return false;
}

bool png_has_palette(std::string_view bytes) {
  constexpr std::size_t kColourTypeAt = 25;
  return value_at<std::uint8_t>(bytes, kColourTypeAt) == 3;
}

bool jpeg_is_whole(std::string_view bytes, Traits& traits) {
  constexpr int kFirstRestart = 0xd0;
  constexpr int kEndOfImage = 0xd9;
  constexpr int kExif = 0xe1;
  constexpr int kAdobe = 0xee;
  for (std::size_t at = 0; (at = bytes.find('\xff', at)) != std::string_view::npos;) {
    const int marker = value_at<std::uint8_t>(bytes, ++at);
    if (marker == kEndOfImage) return true;
    const bool bare = marker <= 1 || marker == 0xff || (marker >= kFirstRestart && marker < kEndOfImage);
    if (bare) continue;
    const std::size_t length = value_at<std::uint16_t>(bytes, at + 1, true);
    const std::string_view segment = bytes.substr(std::min(at + 3, bytes.size()), length);
    if (marker == kExif && segment.starts_with({"Exif\0\0", 6}))
      traits.orientation = exif_orientation(segment.substr(6));
    if (marker == kAdobe && segment.starts_with("Adobe")) traits.inverted_inks = true;
    // Segments are skipped, because one may hold a thumbnail with an end of its own.
    at += 1 + length;
  }
  return false;
}

/// libtiff takes a broken link between pages for the end of the stack, and ITK takes all pages to be like the
/// first.
Traits check_tiff_pages(const std::filesystem::path& path, std::string_view bytes) {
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
  constexpr int kStripStarts = 273;
  constexpr int kOrientation = 274;
  constexpr int kSamples = 277;
  constexpr int kStripSizes = 279;
  constexpr int kTileStarts = 324;
  constexpr int kTileSizes = 325;
  constexpr int kPalette = 3;
  constexpr int kShort = 3;
  constexpr int kLong8 = 16;
  const bool big_tiff = number(2, 2) == '+';
  const std::size_t link_size = big_tiff ? 8 : 4;
  const std::size_t count_size = big_tiff ? 8 : 2;
  Traits traits;
  std::set<std::uint64_t> pages;
  std::set<std::pair<std::uint64_t, std::uint64_t>> sizes;
  for (std::size_t at = number(link_size, link_size); at != 0; at = number(at, link_size)) {
    if (!pages.insert(at).second) fail_as_damaged(path, "its pages form a ring");
    std::map<std::uint64_t, std::uint64_t> fields;
    std::uint64_t entries = number(at, count_size);
    for (at += count_size; entries > 0; --entries, at += 4 + 2 * link_size) {
      const std::uint64_t tag = number(at, 2);
      const std::uint64_t type = number(at + 2, 2);
      const std::size_t size = type == kShort ? 2 : type == kLong8 ? 8 : 4;
      const std::size_t value_place = at + 4 + link_size;
      fields[tag] = number(value_place, std::min(size, link_size));
      if (tag != kStripStarts && tag != kStripSizes && tag != kTileStarts && tag != kTileSizes) continue;
      // Of these lists, the last entry.
      const std::uint64_t count = std::max<std::uint64_t>(number(at + 4, link_size), 1);
      const std::size_t list = count * size > link_size ? number(value_place, link_size) : value_place;
      fields[tag] = number(list + (count - 1) * size, size);
    }
    // Some decoders make up what is missing.
    if (std::max(fields[kStripStarts] + fields[kStripSizes], fields[kTileStarts] + fields[kTileSizes]) >
        bytes.size())
      fail_as_damaged(path, "pixels are missing");
    const bool is_thumbnail = fields[kPageKind] % 2 == 1;
    if (is_thumbnail) continue;
    sizes.emplace(fields[kWidth], fields[kHeight]);
    traits.expanded = fields[kBits] < 8 || fields[kInterpretation] == kPalette;
    traits.orientation = static_cast<int>(std::clamp<std::uint64_t>(fields[kOrientation], 1, 8));
    // ITK takes the second value of a grey pixel for the next pixel.
    if (fields[kInterpretation] <= 1 && fields[kSamples] > 1) {
      fail_to_read(path,
                   "it is a grey TIFF with alpha or extra channels, which is not supported; save it without "
                   "them, or as PNG");
    }
    // ITK reads only two orientations as they are stored, and the others as 8-bit colours.
    if (traits.orientation == 1 || traits.orientation == 4) continue;
    if (fields[kSamples] <= 1 && fields[kBits] > 8) {
      fail_to_read(path, "it is a turned TIFF of over 8 bits, which is not supported; save it upright");
    }
    traits.expanded = true;
  }
  if (sizes.size() > 1) fail_to_read(path, "its pages differ in size; save only the slices of one volume");
  return traits;
}

/// The number after `key` in `text`, or 1.
Index count_after(std::string_view text, std::string_view key) {
  Index count = 1;
  if (const std::size_t at = text.find(key); at != std::string_view::npos) {
    std::from_chars(text.data() + at + key.size(), text.data() + text.size(), count);
  }
  return count;
}

/// How ImageJ and OME lay time and channels out as pages, which would pass for more slices.
struct PageLayout {
  Index slices;
  Index stride = 1;  ///< In pages, from one slice to the next.
};

PageLayout page_layout(const std::filesystem::path& path, std::string_view description, Index pages) {
  const bool imagej = description.starts_with("ImageJ=");
  // Beyond 4 GB, ImageJ lists only the first page.
  if (imagej && count_after(description, "\nimages=") > pages) {
    fail_to_read(path, "it is an ImageJ stack that does not list its pages; save it as NRRD or BigTIFF");
  }
  const auto holds = [&](std::string_view text) { return description.find(text) != std::string_view::npos; };
  const Index slices = count_after(description, imagej ? "\nslices=" : " SizeZ=\"");
  if (!(imagej || holds("<OME")) || slices <= 1 || pages / slices <= 1) return {pages};
  const Index volumes = pages / slices;
  const Index times =
      std::clamp<Index>(count_after(description, imagej ? "\nframes=" : " SizeT=\""), 1, volumes);
  if (pages % (slices * times) != 0)
    fail_as_damaged(path, "its pages are not those that its description lists");
  const bool channels_first = imagej || holds("\"XYC") || holds("\"XYTC");
  const bool times_first = holds("\"XYT") || holds("\"XYCT");
  return {slices, (channels_first ? volumes / times : 1) * (times_first ? times : 1)};
}

Image pages_of_frame(const Image& pages, const PageLayout& layout, Index frame) {
  Geometry geometry = pages.geometry();
  if (geometry.size.z == layout.slices) return pages;
  const std::size_t size = pages.byte_count() / geometry.size.z;
  geometry.size.z = layout.slices;
  Image volume(geometry, pages.type(), pages.channels());
  for (Index z = 0; z < layout.slices; ++z) {
    const Index page = frame % layout.stride + layout.stride * (z + layout.slices * (frame / layout.stride));
    std::copy_n(static_cast<const char*>(pages.bytes()) + page * size, size,
                static_cast<char*>(volume.bytes()) + z * size);
  }
  return volume;
}

Image inks_to_colours(const Image& inks, bool inverted) {
  Image colours(inks.geometry(), PixelType::uint8, 3);
  const auto light = [&](int ink) { return inverted ? ink : 255 - ink; };
  const auto* source = inks.data<std::uint8_t>();
  auto* target = colours.data<std::uint8_t>();
  for (Index remaining = inks.geometry().voxel_count(); remaining > 0; --remaining, source += 4) {
    for (int channel = 0; channel < 3; ++channel)
      *target++ = (light(source[channel]) * light(source[3]) + 127) / 255;
  }
  return colours;
}

/// The alpha channel if nothing else varies, as in a mask that was drawn on a transparent layer. Else
/// nothing.
Image shape_in_alpha(const Image& image) {
  if (image.channels() != 2 && image.channels() != 4) return {};
  const std::size_t value = size_in_bytes(image.type());
  const std::size_t colour = value * (image.channels() - 1);
  const char* first = static_cast<const char*>(image.bytes());
  const char* end = first + image.byte_count();
  bool varies = false;
  for (const char* pixel = first; pixel != end; pixel += colour + value) {
    if (!std::equal(first, first + colour, pixel)) return {};
    varies = varies || !std::equal(first + colour, first + colour + value, pixel + colour);
  }
  return varies ? channel_of(image, image.channels() - 1) : Image();
}

}  // namespace

Image read_picture(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  Traits traits{.expanded = format == ImageFormat::png && png_has_palette(bytes)};
  if (format == ImageFormat::png && !png_is_whole(bytes, traits))
    fail_as_damaged(path, "a chunk is missing or corrupt");
  if (format == ImageFormat::jpeg && !jpeg_is_whole(bytes, traits))
    fail_as_damaged(path, "the picture has no end");
  if (format == ImageFormat::tiff) traits = check_tiff_pages(path, bytes);
  const ItkReader reader(path, format);
  const Index pages = reader.geometry().size.z;
  // A palette of 1 bit may become four channels.
  check_holds(path, reader.decoded_bytes(), bytes.size(),
              format == ImageFormat::png ? 32 * kMostInflation : kMostCompression);
  check_size(path, reader.geometry().size, reader.decoded_bytes(), options);
  const PageLayout layout = page_layout(path, reader.note("ImageDescription"), pages);
  const Index frame = choose_frame(path, pages / layout.slices, options);
  Image image = pages_of_frame(reader.read(), layout, frame);
  if (traits.expanded) image = one_channel_if_grey(image);
  if (format == ImageFormat::jpeg && image.channels() == 4)
    image = inks_to_colours(image, traits.inverted_inks);
  if (Image alpha = shape_in_alpha(image); !alpha.empty()) {
    notify(options, path, "only its transparency varies, so that is read: opaque is high");
    image = std::move(alpha);
  }
  if (traits.orientation == 1) return image;
  notify(options, path,
         "it is turned or mirrored as its orientation tag says, and positions refer to the result");
  // ITK mirrors a TIFF by itself, but does not swap its axes.
  constexpr std::array kLeftToDo{1, 1, 1, 1, 5, 7, 5, 7};
  return turned_upright(
      image, format == ImageFormat::tiff ? kLeftToDo.at(traits.orientation - 1) : traits.orientation);
}

}  // namespace tubula
