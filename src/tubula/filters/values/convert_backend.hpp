#pragma once

#include <cfloat>
#include <cmath>

#include "tubula/compute/context.hpp"
#include "tubula/core/portable.hpp"

namespace tubula {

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
