#include "tubula/io/picture/jpeg.hpp"

#include <fmt/core.h>

#include <array>
#include <csetjmp>
#include <cstdio>

// They need <cstdio> first, and each other in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/orientation.hpp"
#include "tubula/io/picture/palette.hpp"

namespace tubula {
namespace {

class JpegReader {
 public:
  explicit JpegReader(const std::filesystem::path& path) : path_(path) {
    codec.err = jpeg_std_error(&errors_);
    codec.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr source, int /*level*/) {
      const int code = source->err->msg_code;
      if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
          code == JWRN_MUST_RESYNC)
        give_up(source);
    };
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&codec); }

  /// No exception may pass through libjpeg's C code, so a failure jumps out of `calls`, which must own
  /// nothing.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(on_error_) == 0) return calls();
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> cause{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&codec), cause.data());
    if (errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED)
      fail_to_read(path_,
                   fmt::format("this kind of JPEG is not supported ({}); save it as PNG", cause.data()));
    fail_as_damaged(path_, cause.data());
  }

  jpeg_decompress_struct codec{};

 private:
  [[noreturn]] static void give_up(j_common_ptr source) {
    std::longjmp(static_cast<JpegReader*>(source->client_data)->on_error_, 1);
  }

  const std::filesystem::path& path_;
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
};

int orientation_in(const jpeg_marker_struct* segment) {
  for (; segment != nullptr; segment = segment->next) {
    const std::string_view bytes(reinterpret_cast<const char*>(segment->data), segment->data_length);
    if (bytes.starts_with({"Exif\0\0", 6})) return exif_orientation(bytes.substr(6));
  }
  return 1;
}

/// Adobe stores inks `inverted`, with 0 for full ink.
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

}  // namespace

StoredPicture read_jpeg(const std::filesystem::path& path, const ReadOptions& options) {
  const MappedFile file(path);
  JpegReader reader(path);
  jpeg_decompress_struct& codec = reader.codec;
  reader.attempt([&] {
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(file.bytes().data()), file.bytes().size());
    jpeg_save_markers(&codec, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&codec, TRUE);
    jpeg_calc_output_dimensions(&codec);
  });
  const int orientation = orientation_in(codec.marker_list);
  const Index3 size{codec.output_width, codec.output_height, 1};
  const int channels = codec.output_components;
  if (channels == 2 || channels > 4) fail_as_damaged(path, "its channels are neither grey nor colours");
  check_holds(path, static_cast<double>(size.x * size.y), file.bytes().size(), kMostPixelsPerByte);
  check_size(path, size, static_cast<double>(size.x * size.y * channels), options);
  Image image = blank_picture(size.x, size.y, PixelType::uint8, channels);
  auto* const pixels = image.data<std::uint8_t>();
  reader.attempt([&] {
    jpeg_start_decompress(&codec);
    while (codec.output_scanline < codec.output_height) {
      JSAMPROW row = pixels + codec.output_scanline * size.x * channels;
      jpeg_read_scanlines(&codec, &row, 1);
    }
    jpeg_finish_decompress(&codec);
  });
  return {channels == 4 ? inks_to_colours(image, codec.saw_Adobe_marker != 0) : image, orientation};
}

}  // namespace tubula
