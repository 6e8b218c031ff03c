#include "tubula/io/picture/palette.hpp"

#include <algorithm>
#include <limits>

#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

template <class T>
Image reduce_if_grey(const Image& image) {
  Image grey(image.geometry(), image.type());
  const int channels = image.channels();
  const T* source = image.data<T>();
  T* target = grey.data<T>();
  for (Index remaining = image.geometry().voxel_count(); remaining > 0; --remaining, source += channels) {
    const bool opaque = channels == 3 || source[3] == std::numeric_limits<T>::max();
    if (source[0] != source[1] || source[0] != source[2] || !opaque) return image;
    *target++ = source[0];
  }
  return grey;
}

}  // namespace

Image blank_picture(Index width, Index height, PixelType type, int channels) {
  return {Geometry{.size = {width, height, 1}, .units = Units::pixels}, type, channels};
}

Image apply_palette(const std::filesystem::path& path, const Image& indices, const Palette& palette) {
  Image colours(indices.geometry(), PixelType::uint8, 3);
  const auto* source = indices.data<std::uint8_t>();
  auto* target = colours.data<std::uint8_t>();
  for (Index remaining = indices.geometry().voxel_count(); remaining > 0; --remaining, ++source) {
    if (*source >= palette.size()) fail_as_damaged(path, "a pixel's colour is not in its palette");
    target = std::ranges::copy(palette[*source], target).out;
  }
  return one_channel_if_grey(colours);
}

Image one_channel_if_grey(const Image& image) {
  if (image.channels() != 3 && image.channels() != 4) return image;
  if (image.type() == PixelType::uint8) return reduce_if_grey<std::uint8_t>(image);
  return image.type() == PixelType::uint16 ? reduce_if_grey<std::uint16_t>(image) : image;
}

}  // namespace tubula
