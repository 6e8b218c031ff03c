#pragma once

// What the GPU's smoothing kernels share.

#include <algorithm>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/smooth/gaussian_backend.hpp"

namespace tubula {

inline constexpr int kWidestUnrolled = 24;

/// Half a kernel, from its centre outward, and then zeros.
struct Taps {
  float weights[kWidestUnrolled + 1] = {};

  explicit Taps(const std::vector<float>& values) { std::copy(values.begin(), values.end(), weights); }

  template <int kRadius>
  __device__ __forceinline__ float around(const float* centre) const {
    float sum = 0;
#pragma unroll
    for (int k = kRadius; k > 0; --k) sum += weights[k] * (centre[-k] + centre[k]);
    return sum + weights[0] * centre[0];
  }
};

template <int kCount>
__device__ __forceinline__ void load_quads(const float* source, float* registers) {
#pragma unroll
  for (int k = 0; k < kCount; k += 4)
    *reinterpret_cast<float4*>(registers + k) = *reinterpret_cast<const float4*>(source + k);
}

/// Smooths along all three axes in one pass. It declines a kernel too wide for the GPU's shared memory or
/// registers, or one that leaves z alone.
bool smooth_in_one_pass(const Context& context, const SeparableKernel& kernel, const PassRunner& run);

}  // namespace tubula
