#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// `value * slope + intercept` for each value of a host image, as float32.
Image rescaled(const Context& context, const Image& image, double slope, double intercept);

/// The same into a host image of as many values: of float32, of int16 or of the same type. Returns false if
/// that cannot hold them. For an integer type, slope and intercept must be whole.
bool rescale_into(const Image& image, double slope, double intercept, Image& target);

/// A host image as uint8, its lowest finite value 0 and its highest 255. A constant image is 255 if it is
/// positive, else 0. NaN is 0.
Image stretched_to_bytes(const Image& image);

/// A copy of some channels of a host image.
Image channels_of(const Image& image, Index first, int count = 1);

/// One channel of an RGB or RGBA uint8 image that is grey and opaque throughout, or else the image.
Image one_channel_if_grey(const Image& image);

inline std::string_view voxel_bytes(const Image& image) {
  return {static_cast<const char*>(image.bytes()), image.byte_count()};
}

/// Between big-endian and little-endian.
void swap_bytes(Image& image);

/// Turns the 64-bit integers that were read into a float64 image into the numbers that they stand for.
void integers_to_doubles(Image& image, bool is_signed);

struct ValueRange {
  double lowest;
  double highest;
};

/// Over the finite values of a host image. Without any, `lowest` is above `highest`.
ValueRange value_range(const Image& image);

}  // namespace tubula
