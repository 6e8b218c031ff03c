#include "tubula/io/picture/picture.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <cstdint>

#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"
#include "tubula/io/image/pixel_cast.hpp"
#include "tubula/io/picture/jpeg.hpp"
#include "tubula/io/picture/orientation.hpp"
#include "tubula/io/picture/palette.hpp"
#include "tubula/io/picture/tiff.hpp"

namespace tubula {
namespace {

/// Gives the orientation. ITK reads none, and makes up what is missing.
int check_png_chunks(const std::filesystem::path& path, std::string_view bytes) {
  constexpr std::size_t kFraming = 12;  // A chunk's length, type and checksum.
  int orientation = 1;
  for (std::size_t at = 8; at + kFraming <= bytes.size();) {
    const std::size_t length = value_at<std::uint32_t>(bytes, at, true);
    const std::string_view chunk = bytes.substr(at + 4, 4 + length);
    at += kFraming + length;
    // libpng forgives a bad checksum on an optional chunk, whose type starts in lower case.
    if (chunk.front() < 'a' &&
        crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(chunk.data()), chunk.size()) !=
            value_at<std::uint32_t>(bytes, at - 4, true)) {
      break;
    }
    if (chunk.starts_with("eXIf")) orientation = exif_orientation(chunk.substr(4));
    if (chunk == "IEND") return orientation;
  }
  fail_as_damaged(path, "a chunk is missing or corrupt");
}

StoredPicture read_png(const std::filesystem::path& path, const ReadOptions& options) {
  constexpr std::size_t kColourTypeAt = 25;
  const MappedFile file(path);
  const int orientation = check_png_chunks(path, file.bytes());
  const ItkReader reader(path, ImageFormat::png);
  // A palette of 1 bit may become four channels.
  check_holds(path, reader.decoded_bytes(), file.bytes().size(), 32 * kMostInflation);
  check_size(path, reader.geometry().size, reader.decoded_bytes(), options);
  const bool has_palette = value_at<std::uint8_t>(file.bytes(), kColourTypeAt) == 3;
  return {has_palette ? one_channel_if_grey(reader.read()) : reader.read(), orientation};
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
  if (format != ImageFormat::tiff) choose_frame(path, 1, options);
  auto [image, orientation] = format == ImageFormat::tiff  ? read_tiff(path, options)
                              : format == ImageFormat::png ? read_png(path, options)
                                                           : read_jpeg(path, options);
  if (Image alpha = shape_in_alpha(image); !alpha.empty()) {
    notify(options, path, "only its transparency varies, so that is read: opaque is high");
    image = std::move(alpha);
  }
  if (orientation == 1) return image;
  notify(options, path,
         "it is turned or mirrored as its orientation tag says, and positions refer to the result");
  return turned_upright(image, orientation);
}

}  // namespace tubula
