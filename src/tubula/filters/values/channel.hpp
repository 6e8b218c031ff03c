#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tubula/core/image.hpp"
#include "tubula/core/portable.hpp"

namespace tubula {

/// One channel of a 2D image of any pixel type, read in place on either device. It owns nothing.
struct Channel {
  const std::uint8_t* first = nullptr;
  PixelType type = PixelType::uint8;
  int width = 0;
  int height = 0;
  int pixel_bytes = 0;
  Index row_bytes = 0;

  constexpr const std::uint8_t* address(int x, int y) const {
    return first + y * row_bytes + static_cast<Index>(x) * pixel_bytes;
  }

  /// What is not a finite float reads as 0.
  TUBULA_PORTABLE float at(int x, int y) const {
    const std::uint8_t* value = address(x, y);
    if (type == PixelType::uint8) return *value;
    const float number = type == PixelType::uint16    ? read<std::uint16_t>(value)
                         : type == PixelType::float32 ? read<float>(value)
                         : type == PixelType::int8    ? read<std::int8_t>(value)
                         : type == PixelType::int16   ? read<std::int16_t>(value)
                         : type == PixelType::uint32  ? read<std::uint32_t>(value)
                         : type == PixelType::int32   ? read<std::int32_t>(value)
                                                      : read<double>(value);
    return fabsf(number) < INFINITY ? number : 0;
  }

  /// Interpolated linearly. The edge's values go on outside.
  TUBULA_PORTABLE float between(float x, float y) const {
    return blend(x, y, [this](int column, int row) { return at(column, row); });
  }

  /// The same for any `value(column, row)` that can be scaled and added.
  template <class Value>
  TUBULA_PORTABLE auto blend(float x, float y, const Value& value) const -> decltype(value(0, 0)) {
    x = std::clamp(x, 0.0F, static_cast<float>(width - 1));
    y = std::clamp(y, 0.0F, static_cast<float>(height - 1));
    const int left = static_cast<int>(x);
    const int top = static_cast<int>(y);
    const int right = std::min(left + 1, width - 1);
    const int bottom = std::min(top + 1, height - 1);
    const float across = x - static_cast<float>(left);
    const auto upper = value(left, top) * (1 - across) + value(right, top) * across;
    const auto lower = value(left, bottom) * (1 - across) + value(right, bottom) * across;
    return upper + (lower - upper) * (y - static_cast<float>(top));
  }

  template <class T>
  TUBULA_PORTABLE static float read(const std::uint8_t* value) {
    return static_cast<float>(*reinterpret_cast<const T*>(value));
  }
};

enum class Primary { red, green, blue };

/// In a grey image, with or without alpha, every primary is the grey value.
inline Channel channel_of(const Image& image, Primary primary = Primary::red) {
  const Index3& size = image.geometry().size;
  const int value_bytes = static_cast<int>(size_in_bytes(image.type()));
  const int index = image.channels() >= 3 ? static_cast<int>(primary) : 0;
  return {.first = static_cast<const std::uint8_t*>(image.bytes()) + index * value_bytes,
          .type = image.type(),
          .width = static_cast<int>(size.x),
          .height = static_cast<int>(size.y),
          .pixel_bytes = value_bytes * image.channels(),
          .row_bytes = size.x * value_bytes * image.channels()};
}

/// All three of a photograph, which share the work of finding a place.
struct Primaries {
  Channel red;
  Channel green;
  Channel blue;

  explicit Primaries(const Image& image)
      : red(channel_of(image, Primary::red)),
        green(channel_of(image, Primary::green)),
        blue(channel_of(image, Primary::blue)) {}

  /// Interpolates what `mix` makes of each pixel's three values.
  template <class Mix>
  TUBULA_PORTABLE auto between(float x, float y, const Mix& mix) const {
    if (red.type != PixelType::uint8) {
      return red.blend(x, y, [&](int column, int row) {
        return mix(red.at(column, row), green.at(column, row), blue.at(column, row));
      });
    }
    return red.blend(x, y, [&, step = green.first - red.first](int column, int row) {
      const std::uint8_t* pixel = red.address(column, row);
      return mix(pixel[0], pixel[step], pixel[2 * step]);
    });
  }
};

}  // namespace tubula
