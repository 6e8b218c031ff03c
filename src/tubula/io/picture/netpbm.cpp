#include "tubula/io/image/formats.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/palette.hpp"

// Netpbm's own library ends the process on a bad file, or jumps out of it through global state.

namespace tubula {
namespace {

constexpr std::uint8_t kWhite = 255;
constexpr std::string_view kSpace = " \t\n\v\f\r";

class Parser {
 public:
  Parser(const std::filesystem::path& path, std::string_view bytes) : path_(path), unread_(bytes) {}

  /// A decimal number of at most `digits` digits.
  Index number(Index lowest, Index highest, std::size_t digits = std::string_view::npos) {
    for (skip_comment(); !unread_.empty() && kSpace.find(unread_.front()) != std::string_view::npos;
         skip_comment()) {
      unread_.remove_prefix(1);
    }
    const std::string_view text = unread_.substr(0, digits);
    Index value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || value < lowest || value > highest) {
      fail_as_damaged(path_, "a number is missing or out of range");
    }
    unread_.remove_prefix(end - text.data());
    return value;
  }

  /// What follows the header and the one space that ends it. Throws if that is under `least_bytes`.
  std::string_view raster(double least_bytes) {
    skip_comment();
    if (static_cast<double>(unread_.size()) < least_bytes + 1) fail_as_damaged(path_, "pixels are missing");
    // A header that was written in text mode on Windows.
    const bool two = unread_.starts_with("\r\n") && static_cast<double>(unread_.size()) == least_bytes + 2;
    return unread_.substr(two ? 2 : 1);
  }

 private:
  void skip_comment() {
    if (unread_.starts_with('#'))
      unread_.remove_prefix(std::min(unread_.find_first_of("\r\n"), unread_.size()));
  }

  const std::filesystem::path& path_;
  std::string_view unread_;
};

Image read_bitmap(Parser& parser, Index width, Index height, bool ascii) {
  const Index row_bytes = ascii ? width : (width + 7) / 8;
  const std::string_view raster = parser.raster(static_cast<double>(row_bytes * height));
  Image image = blank_picture(width, height);
  auto* target = image.data<std::uint8_t>();
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const bool black =
          (ascii ? parser.number(0, 1, 1) : raster[y * row_bytes + x / 8] & (0x80 >> x % 8)) != 0;
      *target++ = black ? 0 : kWhite;
    }
  }
  return image;
}

template <class T>
Image read_samples(Parser& parser, Index width, Index height, int channels, Index highest, bool ascii) {
  const std::string_view raster =
      parser.raster(static_cast<double>(width * height) * channels * (ascii ? 1.0 : sizeof(T)));
  Image image = blank_picture(width, height, pixel_type_of<T>(), channels);
  T* target = image.data<T>();
  const Index count = width * height * channels;
  if (ascii) {
    std::generate_n(target, count, [&] { return static_cast<T>(parser.number(0, highest)); });
  } else if (sizeof(T) == 1) {
    raster.copy(static_cast<char*>(image.bytes()), count);
  } else {
    for (Index at = 0; at < count; ++at) target[at] = value_at<T>(raster, at * sizeof(T), true);
  }
  return image;
}

}  // namespace

Image read_netpbm(const std::filesystem::path& path) {
  const MappedFile file(path);
  const char kind = file.bytes().at(1);
  const bool ascii = kind <= '3';
  Parser parser(path, file.bytes().substr(2));
  const Index width = parser.number(1, INT32_MAX);
  const Index height = parser.number(1, INT32_MAX);
  const double pixels = static_cast<double>(width) * static_cast<double>(height);
  check_holds(path, pixels, file.bytes().size(), 8);
  check_size(path, {width, height, 1}, pixels);
  if (kind == '1' || kind == '4') return read_bitmap(parser, width, height, ascii);
  const int channels = kind == '3' || kind == '6' ? 3 : 1;
  const Index highest = parser.number(1, UINT16_MAX);
  return highest > UINT8_MAX ? read_samples<std::uint16_t>(parser, width, height, channels, highest, ascii)
                             : read_samples<std::uint8_t>(parser, width, height, channels, highest, ascii);
}

}  // namespace tubula
