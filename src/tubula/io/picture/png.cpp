// LodePNG reads, with ISA-L in place of its own slow decompression.

#include <fmt/format.h>
#include <isa-l/crc.h>
#include <lodepng.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/encode.hpp"

namespace tubula {
namespace {

using PngBytes = std::unique_ptr<unsigned char, decltype(&std::free)>;

/// By the number of channels.
constexpr std::array kColourTypes{LCT_GREY, LCT_GREY_ALPHA, LCT_RGB, LCT_RGBA};

/// A private chunk. Its last capital tells an editor to drop it when the pixels change.
constexpr const char* kPlaceChunk = "tuBL";
struct PngPlace {
  Vec3 spacing;
  Vec3 origin;
  std::array<Vec3, 3> direction;
  Index is_in_pixels;
};

unsigned inflate_for_png(unsigned char** out, std::size_t* count, const unsigned char* in, std::size_t size,
                         const LodePNGDecompressSettings* settings) try {
  const std::size_t most =
      std::max(settings->max_output_size, *static_cast<const std::size_t*>(settings->custom_context));
  std::free(std::exchange(*out, static_cast<unsigned char*>(std::malloc(most))));
  if (*out == nullptr) return 1;
  *count = Inflater({}, bytes_of(in, size), Wrapper::zlib).read(*out, most);
  return 0;
} catch (const Error&) {
  return 1;
}

std::string_view png_chunk(std::string_view bytes, const char* type) {
  const unsigned char* start = unsigned_bytes(bytes);
  const unsigned char* chunk = lodepng_chunk_find_const(start, start + bytes.size(), type);
  return chunk == nullptr ? "" : bytes.substr(chunk + 8 - start, lodepng_chunk_length(chunk));
}

std::string big_endian_bytes(std::size_t number) {
  const auto swapped = value_at<std::uint32_t>(bytes_of(&number), 0, true);
  return std::string(bytes_of(&swapped));
}

void add_png_chunk(std::string& file, std::string_view type, std::string_view content) {
  file.append(big_endian_bytes(content.size())).append(type).append(content);
  const std::size_t checked = type.size() + content.size();
  file += big_endian_bytes(crc32_gzip_refl(0, unsigned_bytes(file) + file.size() - checked, checked));
}

/// Each row as its difference from the one above.
void filter_png_rows(std::string_view pixels, Index length, Index top, Index end, std::string& rows) {
  constexpr char kUp = 2;
  rows.resize((end - top) * (length + 1));
  char* target = rows.data();
  for (Index y = top; y < end; ++y) {
    const char* row = pixels.data() + y * length;
    *target++ = kUp;
    target = y == 0 ? std::copy_n(row, length, target)
                    : std::transform(row, row + length, row - length, target, std::minus());
  }
}

using PngChunks = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string png_of(const Image& picture, PngChunks extras) {
  constexpr Index kRowBytesAtOnce = 1 << 18;
  constexpr std::size_t kLongestChunk = 1 << 30;
  Image stored = picture;
  if (picture.type() == PixelType::uint16) swap_bytes(stored = channels_of(picture, 0, picture.channels()));
  const Index3& size = picture.geometry().size;
  std::string file = "\x89PNG\r\n\x1a\n";
  const auto add = [&](std::string_view type, std::string_view content) {
    add_png_chunk(file, type, content);
  };
  add("IHDR", big_endian_bytes(size.x) + big_endian_bytes(size.y) +
                  std::string{static_cast<char>(8 * size_in_bytes(picture.type())),
                              static_cast<char>(kColourTypes.at(picture.channels() - 1)), 0, 0, 0});
  for (const auto& [type, content] : extras) add(type, content);

  const Index length = static_cast<Index>(stored.byte_count()) / size.y;
  const Index rows = divide_up(kRowBytesAtOnce, length);
  const auto filter = [&](std::size_t piece, std::string& room) -> std::string_view {
    const Index top = static_cast<Index>(piece) * rows;
    filter_png_rows(voxel_bytes(stored), length, top, std::min(top + rows, size.y), room);
    return room;
  };
  std::string packed;
  deflate(divide_up(size.y, rows), filter, Wrapper::zlib, [&](std::string_view piece) { packed += piece; });
  for (std::size_t at = 0; at < packed.size(); at += kLongestChunk)
    add("IDAT", std::string_view(packed).substr(at, kLongestChunk));
  add("IEND", {});
  return file;
}

}  // namespace

Image read_png(const std::filesystem::path& path, std::string_view bytes, std::string_view& exif,
               const ReadOptions& options) {
  const auto require = [&](unsigned failure) {
    if (failure != 0)
      fail_as_damaged(path, failure == 110 ? "its compressed data are corrupt" : lodepng_error_text(failure));
  };
  lodepng::State state;
  const LodePNGColorMode& mode = state.info_png.color;
  unsigned width = 0;
  unsigned height = 0;
  require(lodepng_inspect(&width, &height, &state, unsigned_bytes(bytes), bytes.size()));
  const double packed = 1.0 * width * height * lodepng_get_bpp(&mode) / 8;
  check_holds(path, packed, bytes.size(), kMostInflation);
  check_size(path, {width, height, 1}, 3 * packed, options);
  // Interlacing makes twice the rows, each with a byte for its filter and one of padding.
  const std::size_t most = static_cast<std::size_t>(packed) + std::size_t{4} * height + 64;
  state.decoder.zlibsettings.custom_zlib = inflate_for_png;
  state.decoder.zlibsettings.custom_context = &most;
  state.decoder.color_convert = state.decoder.read_text_chunks = 0;
  unsigned char* stored = nullptr;
  const unsigned failure =
      lodepng_decode(&stored, &width, &height, &state, unsigned_bytes(bytes), bytes.size());
  const PngBytes owner(stored, std::free);
  require(failure);

  const int channels =
      (lodepng_is_greyscale_type(&mode) != 0 ? 1 : 3) + (lodepng_can_have_alpha(&mode) != 0 ? 1 : 0);
  Image image =
      blank_picture(path, width, height, mode.bitdepth > 8 ? PixelType::uint16 : PixelType::uint8, channels);
  const LodePNGColorMode wanted =
      lodepng_color_mode_make(kColourTypes.at(channels - 1), std::max(mode.bitdepth, 8U));
  require(lodepng_convert(unsigned_bytes(voxel_bytes(image)), stored, &wanted, &mode, width, height));
  swap_bytes(image);
  if (mode.colortype == LCT_PALETTE) image = one_channel_if_grey(image);
  exif = png_chunk(bytes, "eXIf");
  const std::string_view chunk = png_chunk(bytes, kPlaceChunk);
  if (chunk.size() != sizeof(PngPlace)) return image;
  const auto [spacing, origin, axes, is_in_pixels] = value_at<PngPlace>(chunk, 0);
  Geometry geometry{image.geometry().size, spacing, origin, axes,
                    is_in_pixels != 0 ? Units::pixels : Units::mm};
  set_axes(path, {axes[0] * spacing.x, axes[1] * spacing.y, axes[2] * spacing.z}, geometry);
  return image.with_geometry(geometry);
}

std::string encode_png(const Image& picture) {
  check_is_picture(picture);
  return png_of(picture, {});
}

std::string placed_png(const Image& picture) {
  const Geometry& grid = picture.geometry();
  const PngPlace place{grid.spacing, grid.origin, grid.direction, grid.units == Units::pixels ? 1 : 0};
  // ITK, and so 3D Slicer, takes the numbers of this one for mm.
  const std::string scale = fmt::format("\1{}{}{}", grid.spacing.x, '\0', grid.spacing.y);
  return png_of(picture, {{kPlaceChunk, bytes_of(&place)}, {"sCAL", scale}});
}

}  // namespace tubula
