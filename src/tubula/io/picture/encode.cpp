#include "tubula/io/picture/encode.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <vector>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "tubula/core/error.hpp"
#include "tubula/io/files/deflate_start.hpp"

namespace tubula {
namespace {

void check_is_picture(const Image& picture) {
  // JPEG's limit on a side, and one on the whole that keeps ISA-L's counts within 32 bits.
  const Index3& size = picture.geometry().size;
  if (picture.empty() || picture.device() != Device::cpu || picture.type() != PixelType::uint8 ||
      (picture.channels() != 1 && picture.channels() != 3) || size.z != 1 ||
      std::max(size.x, size.y) > JPEG_MAX_DIMENSION || picture.byte_count() > std::size_t{1} << 30) {
    throw Error(ErrorKind::usage,
                "a picture must be a 2D uint8 image on the host, grey or RGB, of at most 65500 pixels a side "
                "and 1 GiB");
  }
}

std::string big_endian(std::size_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

void append_chunk(std::string& file, std::string_view type, std::string_view content) {
  file += big_endian(content.size());
  const std::size_t start = file.size();
  file.append(type).append(content);
  const auto* checked = reinterpret_cast<const unsigned char*>(file.data() + start);
  file += big_endian(crc32_gzip_refl(0, checked, file.size() - start));
}

/// Each row as its difference from the one above, which is PNG's filter "up".
void filter_row(const std::uint8_t* __restrict row, const std::uint8_t* __restrict above, std::size_t bytes,
                std::uint8_t* __restrict out) {
  out[0] = 2;
  for (std::size_t i = 0; i < bytes; ++i) out[i + 1] = row[i] - above[i];
}

/// Rows are filtered a few at a time, so that they are still in the cache when they are compressed.
std::string compressed_rows(const Image& picture) {
  constexpr Index kBatch = 32;
  const Index height = picture.geometry().size.y;
  const std::size_t row_bytes = picture.byte_count() / height;
  const std::vector<std::uint8_t> black(row_bytes);
  std::vector<std::uint8_t> batch(kBatch * (row_bytes + 1));
  std::vector<std::uint8_t> workspace(ISAL_DEF_LVL1_DEFAULT);
  std::vector<char> piece(std::size_t{1} << 16);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 1;
  stream->level_buf = workspace.data();
  stream->level_buf_size = workspace.size();

  std::string packed = "\x78\x01";  // zlib's header
  std::uint32_t checksum = 1;
  for (Index y = 0; stream->internal_state.state != ZSTATE_END;) {
    if (stream->avail_in == 0) {
      stream->next_in = batch.data();
      for (; y < height && stream->avail_in < batch.size(); ++y, stream->avail_in += row_bytes + 1) {
        const std::uint8_t* row = picture.data<std::uint8_t>() + y * row_bytes;
        filter_row(row, y > 0 ? row - row_bytes : black.data(), row_bytes, batch.data() + stream->avail_in);
      }
      stream->end_of_stream = y == height;
      checksum = isal_adler32(checksum, batch.data(), stream->avail_in);
      if (packed.size() == 2) packed += stored_start(*stream);
    }
    stream->next_out = reinterpret_cast<std::uint8_t*>(piece.data());
    stream->avail_out = piece.size();
    if (isal_deflate(stream.get()) != COMP_OK) throw Error(ErrorKind::internal, "PNG compression failed");
    packed.append(piece.data(), piece.size() - stream->avail_out);
  }
  return packed + big_endian(checksum);
}

struct JpegWriter {
  jpeg_compress_struct codec{};
  jpeg_error_mgr errors{};
  std::jmp_buf on_error{};
  unsigned char* bytes = nullptr;
  unsigned long size = 0;

  /// libjpeg would end the process on an error, and no exception may pass through its C code.
  bool write(const Image& picture) {
    constexpr int kQuality = 92;
    codec.err = jpeg_std_error(&errors);
    codec.client_data = this;
    errors.error_exit = [](j_common_ptr failed) {
      std::longjmp(static_cast<JpegWriter*>(failed->client_data)->on_error, 1);
    };
    if (setjmp(on_error) != 0) {
      jpeg_destroy_compress(&codec);
      return false;
    }
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &bytes, &size);
    codec.image_width = picture.geometry().size.x;
    codec.image_height = picture.geometry().size.y;
    codec.input_components = picture.channels();
    codec.in_color_space = picture.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, kQuality, TRUE);
    jpeg_start_compress(&codec, TRUE);
    const std::size_t row_bytes = picture.byte_count() / codec.image_height;
    while (codec.next_scanline < codec.image_height) {
      auto* row = const_cast<JSAMPLE*>(picture.data<std::uint8_t>()) + codec.next_scanline * row_bytes;
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return true;
  }
};

}  // namespace

std::string encode_png(const Image& picture) {
  check_is_picture(picture);
  const Index3& size = picture.geometry().size;
  const char colour_type = picture.channels() == 1 ? 0 : 2;
  std::string file = "\x89PNG\r\n\x1a\n";
  append_chunk(file, "IHDR", big_endian(size.x) + big_endian(size.y) + std::string{8, colour_type, 0, 0, 0});
  const std::string rows = compressed_rows(picture);
  file.reserve(file.size() + rows.size() + 24);
  append_chunk(file, "IDAT", rows);
  append_chunk(file, "IEND", "");
  return file;
}

std::string encode_jpeg(const Image& picture) {
  check_is_picture(picture);
  JpegWriter writer;
  // With a picture that was checked, only memory can run out.
  if (!writer.write(picture)) throw std::bad_alloc();
  const std::unique_ptr<unsigned char, decltype(&std::free)> bytes(writer.bytes, &std::free);
  return {reinterpret_cast<const char*>(bytes.get()), writer.size};
}

}  // namespace tubula
