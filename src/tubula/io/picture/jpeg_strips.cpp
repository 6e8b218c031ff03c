// A JPEG's codes can only be read in order, but that is a small part of the work. So each thread reads past
// the strips that others have taken. A thread that is alone skips nothing, and so busy cores lose no time.

#include "tubula/io/picture/jpeg_strips.hpp"

#include <atomic>
#include <csetjmp>
#include <cstdio>
// It needs <cstdio> before it.
#include <jpeglib.h>

#include "tubula/compute/parallel.hpp"
#include "tubula/io/files/bytes.hpp"

namespace tubula {
namespace {

constexpr struct {
  int count = 8;  // More would only wait for the codes.
  Index least_pixels = 1 << 20;
  Index row_unit = 32;  // Of the tallest block.
} kJpegStrips;

class StripDecoder {
 public:
  StripDecoder() {
    codec_.err = jpeg_std_error(&errors_);
    codec_.client_data = &escape_;
    errors_.error_exit = [](j_common_ptr codec) {
      std::longjmp(*static_cast<std::jmp_buf*>(codec->client_data), 1);
    };
    errors_.output_message = errors_.error_exit;
  }
  StripDecoder(const StripDecoder&) = delete;
  StripDecoder& operator=(const StripDecoder&) = delete;
  ~StripDecoder() { jpeg_destroy_decompress(&codec_); }

  /// Takes strips until none is left.
  bool decode(std::string_view bytes, std::atomic<int>& next_strip, Image& picture) {
    // libjpeg has no other way to end at a fault.
    if (setjmp(escape_) != 0) return false;
    jpeg_create_decompress(&codec_);
    jpeg_mem_src(&codec_, unsigned_bytes(bytes), bytes.size());
    jpeg_read_header(&codec_, TRUE);
    const Index3& size = picture.geometry().size;
    if (jpeg_has_multiple_scans(&codec_) != 0 || codec_.arith_code != 0) return false;
    codec_.out_color_space = picture.channels() == 1 ? JCS_GRAYSCALE : JCS_EXT_RGB;
    jpeg_start_decompress(&codec_);
    if (codec_.output_width != size.x || codec_.output_height != size.y) return false;
    const Index rows = divide_up(size.y, kJpegStrips.count * kJpegStrips.row_unit) * kJpegStrips.row_unit;
    for (Index top = rows * next_strip++; top < size.y; top = rows * next_strip++) {
      if (top > codec_.output_scanline) jpeg_skip_scanlines(&codec_, top - codec_.output_scanline);
      while (codec_.output_scanline < std::min(top + rows, size.y)) {
        JSAMPROW row = picture.data<std::uint8_t>() + codec_.output_scanline * size.x * picture.channels();
        if (jpeg_read_scanlines(&codec_, &row, 1) == 0) return false;
      }
    }
    if (codec_.output_scanline == size.y) jpeg_finish_decompress(&codec_);
    return true;
  }

 private:
  jpeg_decompress_struct codec_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
};

}  // namespace

bool decode_jpeg_in_strips(std::string_view bytes, int threads, Image& picture) {
  const int decoders = std::min(threads > 0 ? threads : available_cores(), kJpegStrips.count);
  // Two would read all the codes twice, for little gain.
  if (decoders <= 2 || picture.channels() > 3 || picture.geometry().voxel_count() < kJpegStrips.least_pixels)
    return false;
  std::atomic<int> next_strip = 0;
  std::atomic<bool> is_sound = true;
  parallel_for(Context({.threads = decoders}), decoders, 1, [&](Index, Index) {
    if (next_strip < kJpegStrips.count && !StripDecoder().decode(bytes, next_strip, picture))
      is_sound = false;
  });
  return is_sound;
}

}  // namespace tubula
