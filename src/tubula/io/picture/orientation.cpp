#include "tubula/io/picture/orientation.hpp"

#include <algorithm>

#include "tubula/io/files/bytes.hpp"

namespace tubula {

int exif_orientation(std::string_view exif) {
  constexpr int kOrientationTag = 274;
  constexpr std::size_t kEntrySize = 12;
  const auto number = [&](std::size_t at) -> int {
    return value_at<std::uint16_t>(exif, at, exif.starts_with('M'));
  };
  const std::size_t directory = value_at<std::uint32_t>(exif, 4, exif.starts_with('M'));
  for (int entry = 0; entry < number(directory); ++entry) {
    const std::size_t at = directory + 2 + kEntrySize * entry;
    if (number(at) == kOrientationTag && number(at + 8) >= 1 && number(at + 8) <= 8) return number(at + 8);
  }
  return 1;
}

Image turned_upright(const Image& picture, int orientation) {
  const bool transposed = orientation >= 5;
  // These refer to the axes as they are stored.
  const bool x_reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool y_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const Index3 stored = picture.geometry().size;
  Geometry geometry = picture.geometry();
  if (transposed) std::swap(geometry.size.x, geometry.size.y);
  Image result(geometry, picture.type(), picture.channels());
  const std::size_t step = size_in_bytes(picture.type()) * picture.channels();
  const char* source = static_cast<const char*>(picture.bytes());
  for (Index row = 0; row < stored.y * stored.z; ++row) {
    const Index y = y_reversed ? stored.y - 1 - row % stored.y : row % stored.y;
    char* slice = static_cast<char*>(result.bytes()) + row / stored.y * stored.x * stored.y * step;
    for (Index column = 0; column < stored.x; ++column, source += step) {
      const Index x = x_reversed ? stored.x - 1 - column : column;
      std::copy_n(source, step, slice + (transposed ? x * stored.y + y : y * stored.x + x) * step);
    }
  }
  return result;
}

}  // namespace tubula
