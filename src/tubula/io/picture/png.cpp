// LodePNG, with ISA-L in place of its own slow compression.

#include <fmt/format.h>
#include <lodepng.h>

#include <cstring>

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

unsigned deflate_for_png(unsigned char** out, std::size_t* count, const unsigned char* in, std::size_t size,
                         const LodePNGCompressSettings* /*settings*/) {
  // What does not compress grows by less than this.
  *out = static_cast<unsigned char*>(std::malloc(size + size / 32 + 2048));
  if (*out == nullptr) return 1;
  *count = 0;
  deflate({bytes_of(in, size)}, Wrapper::zlib, [&](std::string_view piece) {
    std::ranges::copy(piece, *out + std::exchange(*count, *count + piece.size()));
  });
  return 0;
}

std::string_view png_chunk(std::string_view bytes, const char* type) {
  const unsigned char* start = unsigned_bytes(bytes);
  const unsigned char* chunk = lodepng_chunk_find_const(start, start + bytes.size(), type);
  return chunk == nullptr ? "" : bytes.substr(chunk + 8 - start, lodepng_chunk_length(chunk));
}

std::string png_of(const Image& picture, lodepng::State& state) {
  Image stored = picture;
  if (picture.type() == PixelType::uint16) swap_bytes(stored = channels_of(picture, 0, picture.channels()));
  state.info_raw = state.info_png.color =
      lodepng_color_mode_make(kColourTypes.at(picture.channels() - 1), 8 * size_in_bytes(picture.type()));
  state.encoder.auto_convert = 0;
  state.encoder.filter_strategy = LFS_TWO;  // Each row as its difference from the one above.
  state.encoder.zlibsettings.custom_zlib = deflate_for_png;
  unsigned char* bytes = nullptr;
  std::size_t count = 0;
  const Index3& size = picture.geometry().size;
  const unsigned failure =
      lodepng_encode(&bytes, &count, unsigned_bytes(voxel_bytes(stored)), size.x, size.y, &state);
  const PngBytes owner(bytes, std::free);
  if (failure != 0) throw std::bad_alloc();
  return std::string(bytes_of(bytes, count));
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
  lodepng::State state;
  return png_of(picture, state);
}

std::string placed_png(const Image& picture) {
  const Geometry& grid = picture.geometry();
  const PngPlace place{grid.spacing, grid.origin, grid.direction, grid.units == Units::pixels ? 1 : 0};
  lodepng::State state;
  const auto add = [&](const char* type, std::string_view content) {
    lodepng_chunk_create(state.info_png.unknown_chunks_data, state.info_png.unknown_chunks_size,
                         content.size(), type, unsigned_bytes(content));
  };
  add(kPlaceChunk, bytes_of(&place));
  // ITK, and so 3D Slicer, takes the numbers of this one for mm.
  add("sCAL", fmt::format("\1{}{}{}", grid.spacing.x, '\0', grid.spacing.y));
  return png_of(picture, state);
}

}  // namespace tubula
