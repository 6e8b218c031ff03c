#pragma once

// Arithmetic on float images of one size that are on the context's device. Each result is a new float image.

#include <cmath>

#include "tubula/compute/context.hpp"

namespace tubula {

/// a + factor * b.
Image add_scaled(const Context& context, const Image& a, const Image& b, float factor);
/// factor * a + offset.
Image scale(const Context& context, const Image& a, float factor, float offset);
Image maximum(const Context& context, const Image& a, const Image& b);
Image multiply(const Context& context, const Image& a, const Image& b);
/// a / (b + guard).
Image divide(const Context& context, const Image& a, const Image& b, float guard);
Image clamp_values(const Context& context, const Image& a, float low, float high);
/// 1 where low < a <= high, else 0.
Image between(const Context& context, const Image& a, float low, float high = INFINITY);

enum class Operation { add_scaled, scale, maximum, multiply, divide, clamp, between };

struct Voxelwise {
  Operation operation;
  float first;  ///< The operation's constants, in the order of its function's arguments.
  float second;
  const float* a;
  const float* b;
  float* result;
  Index count;
};

void voxelwise_cpu(const Context& context, const Voxelwise& work);
void voxelwise_cuda(const Context& context, const Voxelwise& work);

}  // namespace tubula
