#include "tubula/io/image/formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/palette.hpp"

// ITK's reader refuses 1, 4 and 16 bits a pixel, and mixes up the channels of 32.

namespace tubula {
namespace {

enum class Coding : std::uint32_t { plain, runs_of_8_bits, runs_of_4_bits, bit_fields };

struct Header {
  Index width = 0;
  Index height = 0;
  bool top_down = false;
  int bits = 0;
  Coding coding = Coding::plain;
  Palette palette;
  std::array<std::uint32_t, 3> fields{0xff0000, 0xff00, 0xff};  ///< Where red, green and blue lie in a pixel.
  std::string_view pixels;

  Index row_bytes() const { return (width * bits + 31) / 32 * 4; }
  Index row_start(Index stored_row) const {
    return (top_down ? stored_row : height - 1 - stored_row) * width;
  }
};

Header parse_header(const std::filesystem::path& path, std::string_view bytes) {
  const auto u16 = [&](std::size_t at) { return value_at<std::uint16_t>(bytes, at); };
  const auto u32 = [&](std::size_t at) { return value_at<std::uint32_t>(bytes, at); };
  const std::size_t pixels_at = u32(10);
  const std::size_t palette_at = std::size_t{14} + u32(14);
  const bool os2 = u32(14) == 12;
  const Index height = os2 ? u16(20) : value_at<std::int32_t>(bytes, 22);
  Header header{.width = os2 ? u16(18) : value_at<std::int32_t>(bytes, 18),
                .height = std::abs(height),
                .top_down = height < 0,
                .bits = u16(os2 ? 24 : 28),
                .coding = os2 ? Coding::plain : static_cast<Coding>(u32(30))};
  if (header.width < 1 || height == 0 || palette_at > pixels_at || pixels_at > bytes.size()) {
    fail_as_damaged(path, "its header is incomplete");
  }
  const std::size_t entry = os2 ? 3 : 4;
  for (std::size_t at = palette_at; at + entry <= pixels_at && header.palette.size() < 256; at += entry) {
    header.palette.push_back(value_at<Palette::value_type>(bytes, at, true));
  }
  header.pixels = bytes.substr(pixels_at);
  if (header.bits == 16) header.fields = {0x7c00, 0x3e0, 0x1f};
  if (header.coding == Coding::bit_fields) {
    header.fields = {u32(54), u32(58), u32(62)};
    header.coding = Coding::plain;
  }
  return header;
}

/// Item `place` of `bits` bits each, the first of them highest in its byte.
std::uint8_t packed_index(std::string_view bytes, Index place, int bits) {
  const Index bit = place * bits;
  return value_at<std::uint8_t>(bytes, bit / 8) >> (8 - bits - bit % 8) & ((1 << bits) - 1);
}

void unpack_rows(const Header& header, std::uint8_t* indices) {
  for (Index y = 0; y < header.height; ++y) {
    const std::string_view row = header.pixels.substr(y * header.row_bytes());
    std::uint8_t* target = indices + header.row_start(y);
    for (Index x = 0; x < header.width; ++x) target[x] = packed_index(row, x, header.bits);
  }
}

Image unpack_colours(const Header& header) {
  Image image = blank_picture(header.width, header.height, PixelType::uint8, 3);
  for (Index y = 0; y < header.height; ++y) {
    std::uint8_t* target = image.data<std::uint8_t>() + 3 * header.row_start(y);
    for (Index x = 0; x < header.width; ++x) {
      const auto pixel = value_at<std::uint32_t>(header.pixels, y * header.row_bytes() + x * header.bits / 8);
      for (const std::uint64_t field : header.fields)
        *target++ = field == 0 ? 0 : (pixel & field) * 255 / field;
    }
  }
  return image;
}

/// Returns whether the runs reach their end mark.
bool expand_runs(const Header& header, std::uint8_t* indices) {
  enum Escape { end_of_row, end_of_picture, jump };
  Index x = 0;
  Index y = 0;
  const auto put = [&](std::uint8_t index) {
    if (x < header.width && y < header.height) indices[header.row_start(y) + x] = index;
    ++x;
  };
  for (std::string_view rest = header.pixels; rest.size() >= 2;) {
    const int count = value_at<std::uint8_t>(rest, 0);
    const int code = value_at<std::uint8_t>(rest, 1);
    std::size_t used = 2;
    if (count > 0) {
      for (int k = 0; k < count; ++k) put(packed_index(rest.substr(1), k % (8 / header.bits), header.bits));
    } else if (code == end_of_picture) {
      return true;
    } else if (code == end_of_row) {
      x = 0;
      ++y;
    } else if (code == jump) {
      x += value_at<std::uint8_t>(rest, used++);
      y += value_at<std::uint8_t>(rest, used++);
    } else {
      for (int k = 0; k < code; ++k) put(packed_index(rest.substr(2), k, header.bits));
      used += static_cast<std::size_t>((code * header.bits + 15) / 16) * 2;
    }
    rest.remove_prefix(std::min(used, rest.size()));
  }
  return false;
}

}  // namespace

Image read_bmp(const std::filesystem::path& path) {
  const MappedFile file(path);
  const Header header = parse_header(path, file.bytes());
  const int bits = header.bits;
  const bool runs = (header.coding == Coding::runs_of_8_bits && bits == 8) ||
                    (header.coding == Coding::runs_of_4_bits && bits == 4);
  const bool true_colour = bits == 16 || bits == 24 || bits == 32;
  if (!runs && (header.coding != Coding::plain || !(true_colour || bits == 1 || bits == 4 || bits == 8))) {
    fail_to_read(
        path, fmt::format("this kind of BMP ({} bits, compression {}) is not supported; save it as PNG", bits,
                          static_cast<std::uint32_t>(header.coding)));
  }
  if (!runs && std::ssize(header.pixels) / header.row_bytes() < header.height) {
    fail_as_damaged(path, "pixels are missing");
  }
  const double pixels = static_cast<double>(header.width) * static_cast<double>(header.height);
  check_holds(path, pixels, file.bytes().size(), kMostPixelsPerByte);
  check_size(path, {header.width, header.height, 1}, 3 * pixels);
  if (true_colour) return unpack_colours(header);

  Image indices = blank_picture(header.width, header.height);
  if (!runs) {
    unpack_rows(header, indices.data<std::uint8_t>());
  } else if (!expand_runs(header, indices.data<std::uint8_t>())) {
    fail_as_damaged(path, "the picture has no end");
  }
  return apply_palette(path, indices, header.palette);
}

}  // namespace tubula
