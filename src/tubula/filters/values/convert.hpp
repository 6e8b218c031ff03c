#pragma once

#include <cfloat>
#include <cmath>

#include "tubula/compute/context.hpp"
#include "tubula/core/portable.hpp"

namespace tubula {

/// The image as one channel of finite floats on the context's device. Colour becomes luminance, alpha is
/// dropped, and NaN and infinite voxels become 0. `negate` flips the sign. The result is always a new image.
Image to_float(const Context& context, const Image& image, bool negate = false);

/// A new uint8 image on the context's device: 1 where the grey value is finite and not zero, else 0.
Image to_mask(const Context& context, const Image& image);

template <class T>
TUBULA_PORTABLE float grey_value(const T* pixel, int channels) {
  auto value = static_cast<float>(pixel[0]);
  if (channels >= 3)
    value = 0.299F * value + 0.587F * static_cast<float>(pixel[1]) + 0.114F * static_cast<float>(pixel[2]);
  return fabsf(value) <= FLT_MAX ? value : 0.0F;
}

// `target` is float32, and gets the grey values times `sign`, or uint8, and gets a mask.
void convert_cpu(const Context& context, const Image& source, float sign, Image& target);
void convert_cuda(const Context& context, const Image& source, float sign, Image& target);

}  // namespace tubula
