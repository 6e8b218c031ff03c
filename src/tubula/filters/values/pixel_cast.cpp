#include "tubula/filters/values/pixel_cast.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/pixel_dispatch.hpp"

namespace tubula {
namespace {

template <class T>
std::span<const T> values_of(const Image& image) {
  return {image.data<T>(), image.byte_count() / sizeof(T)};
}

template <class Target, class T>
bool rescale_values(const Image& image, double slope, double intercept, Image& target) {
  if constexpr (std::is_integral_v<Target>) {
    const ValueRange range = value_range(image);
    for (const double value : {range.lowest * slope + intercept, range.highest * slope + intercept}) {
      if (value < std::numeric_limits<Target>::lowest() || value > std::numeric_limits<Target>::max())
        return false;
    }
  }
  std::ranges::transform(values_of<T>(image), target.data<Target>(),
                         [=](double value) { return static_cast<Target>(value * slope + intercept); });
  return true;
}

}  // namespace

Image rescaled(const Context& context, const Image& image, double slope, double intercept) {
  Image result(image.geometry(), PixelType::float32, image.channels());
  float* target = result.data<float>();
  visit_pixel_type(image.type(), [&]<class T>(T) {
    const std::span values = values_of<T>(image);
    parallel_for(context, std::ssize(values), Index{1} << 20, [&](Index begin, Index end) {
      std::transform(values.begin() + begin, values.begin() + end, target + begin,
                     [=](double value) { return static_cast<float>(value * slope + intercept); });
    });
  });
  return result;
}

bool rescale_into(const Image& image, double slope, double intercept, Image& target) {
  if (image.type() == target.type() && slope == 1 && intercept == 0) {
    std::memcpy(target.bytes(), image.bytes(), image.byte_count());
    return true;
  }
  return visit_pixel_type(image.type(), [&]<class T>(T) {
    if (target.type() == PixelType::float32) return rescale_values<float, T>(image, slope, intercept, target);
    if (target.type() == PixelType::int16)
      return rescale_values<std::int16_t, T>(image, slope, intercept, target);
    return target.type() == image.type() && rescale_values<T, T>(image, slope, intercept, target);
  });
}

Image stretched_to_bytes(const Image& image) {
  const ValueRange range = value_range(image);
  const bool constant = range.highest <= range.lowest;
  Image result(image.geometry(), PixelType::uint8, image.channels());
  if (image.type() == PixelType::uint8 && range.lowest == 0 && range.highest == 1) {
    std::ranges::transform(values_of<std::uint8_t>(image), result.data<std::uint8_t>(),
                           [](std::uint8_t set) { return 255 * set; });
    return result;
  }
  visit_pixel_type(image.type(), [&]<class T>(T) {
    std::ranges::transform(values_of<T>(image), result.data<std::uint8_t>(), [=](double value) {
      const double share =
          constant ? (value > 0 ? 1 : 0) : (value - range.lowest) / (range.highest - range.lowest);
      return static_cast<std::uint8_t>(share > 0 ? 255 * std::min(share, 1.0) + 0.5 : 0);
    });
  });
  return result;
}

Image channels_of(const Image& image, Index first, int count) {
  Image result(image.geometry(), image.type(), count);
  visit_pixel_type(image.type(), [&, step = image.channels()]<class T>(T) {
    const std::span values = values_of<T>(image);
    T* target = result.data<T>();
    for (std::size_t at = first; at < values.size(); at += step) {
      for (int channel = 0; channel < count; ++channel) *target++ = values[at + channel];
    }
  });
  return result;
}

Image one_channel_if_grey(const Image& image) {
  const std::span values = values_of<std::uint8_t>(image);
  for (std::size_t at = 0, step = image.channels(); at < values.size(); at += step) {
    if (values[at] != values[at + 1] || values[at] != values[at + 2] || (step == 4 && values[at + 3] != 255))
      return image;
  }
  return channels_of(image, 0);
}

void swap_bytes(Image& image) {
  visit_pixel_type(image.type(), [&]<class T>(T) {
    for (auto& bytes :
         std::span(static_cast<std::array<char, sizeof(T)>*>(image.bytes()), image.byte_count() / sizeof(T)))
      std::ranges::reverse(bytes);
  });
}

void integers_to_doubles(Image& image, bool is_signed) {
  for (double& value : std::span(image.data<double>(), image.byte_count() / sizeof(double))) {
    value = is_signed ? static_cast<double>(std::bit_cast<std::int64_t>(value))
                      : static_cast<double>(std::bit_cast<std::uint64_t>(value));
  }
}

ValueRange value_range(const Image& image) {
  return visit_pixel_type(image.type(), [&](auto pixel) {
    using T = decltype(pixel);
    T lowest = std::numeric_limits<T>::max();
    T highest = std::numeric_limits<T>::lowest();
    for (const T value : values_of<T>(image)) {
      if (std::is_floating_point_v<T> && !std::isfinite(value)) continue;
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
    return ValueRange{static_cast<double>(lowest), static_cast<double>(highest)};
  });
}

}  // namespace tubula
