// A few numbers and then the bare values, which picture libraries stretch to the range of their type.

#include <charconv>

#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {

Image read_netpbm(const std::filesystem::path& path, std::string_view bytes) {
  const int kind = bytes.at(1) - '0';
  const bool is_text = kind <= 3;
  const bool has_bits = kind % 3 == 1;
  std::string_view rest = bytes.substr(2);
  const auto skip_to = [&](std::size_t place) { rest.remove_prefix(std::min(place, rest.size())); };
  const auto number = [&](Index lowest, Index highest, std::size_t digits = 20) {
    for (; skip_to(rest.find_first_not_of(" \t\n\v\f\r")), rest.starts_with('#');)
      skip_to(rest.find_first_of("\r\n"));
    Index value = -1;
    skip_to(std::from_chars(rest.data(), rest.data() + std::min(digits, rest.size()), value).ptr -
            rest.data());
    if (value < lowest || value > highest) fail_as_damaged(path, "a number is missing or out of range");
    return value;
  };
  const Index width = number(1, INT32_MAX);
  const Index height = number(1, INT32_MAX);
  const Index highest = has_bits ? 1 : number(1, UINT16_MAX);
  Image image = blank_picture(path, width, height, highest > UINT8_MAX ? PixelType::uint16 : PixelType::uint8,
                              kind % 3 == 0 ? 3 : 1, (has_bits ? 8 : 1) * bytes.size());
  const Index row_bytes = (width + 7) / 8;
  if (!is_text) {
    const std::size_t count = has_bits ? row_bytes * height : image.byte_count();
    if (rest.starts_with('#')) skip_to(rest.find_first_of("\r\n"));
    // One blank ends the header, or two if it was written in text mode on Windows.
    skip_to(rest.starts_with("\r\n") && rest.size() == count + 2 ? 2 : 1);
    check_holds(path, static_cast<double>(count), rest.size());
    if (!has_bits) rest.copy(static_cast<char*>(image.bytes()), count);
    swap_bytes(image);
  }
  for (Index i = 0; (is_text || has_bits) && i < width * height * image.channels(); ++i) {
    const Index value = is_text ? number(0, highest, has_bits ? 1 : 20)
                                : rest[i / width * row_bytes + i % width / 8] & (0x80 >> i % width % 8);
    if (highest > UINT8_MAX) {
      image.data<std::uint16_t>()[i] = value;
    } else {
      image.data<std::uint8_t>()[i] = !has_bits ? value : value == 0 ? 255 : 0;
    }
  }
  return image;
}

}  // namespace tubula
