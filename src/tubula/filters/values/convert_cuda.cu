#include "tubula/compute/cuda/launch.cuh"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

constexpr int kThreads = 256;
// Several loads in flight per thread are what fills the memory bus with narrow pixels.
constexpr int kVoxelsPerThread = 8;

template <class T>
__global__ void convert_kernel(const T* __restrict__ source, int channels, Index count, float sign,
                               float* __restrict__ grey, std::uint8_t* __restrict__ mask) {
  const Index first = static_cast<Index>(blockIdx.x) * kThreads * kVoxelsPerThread + threadIdx.x;
  float values[kVoxelsPerThread];
#pragma unroll
  for (int k = 0; k < kVoxelsPerThread; ++k) {
    const Index i = first + k * kThreads;
    values[k] = i < count ? grey_value(source + i * channels, channels) : 0.0F;
  }
#pragma unroll
  for (int k = 0; k < kVoxelsPerThread; ++k) {
    const Index i = first + k * kThreads;
    if (i >= count) return;
    if (grey != nullptr) {
      grey[i] = values[k] * sign;
    } else {
      mask[i] = values[k] != 0 ? 1 : 0;
    }
  }
}

}  // namespace

void convert_cuda(const Context& context, const Image& source, float sign, Image& target) {
  float* grey = target.type() == PixelType::float32 ? target.data<float>() : nullptr;
  std::uint8_t* mask = grey == nullptr ? target.data<std::uint8_t>() : nullptr;
  const Index count = source.geometry().voxel_count();
  const LaunchShape shape{static_cast<unsigned>(divide_up(count, kThreads * kVoxelsPerThread)), kThreads};
  visit_pixel_type(source.type(), [&](auto pixel) {
    using T = decltype(pixel);
    launch(context, "convert", convert_kernel<T>, shape, source.data<T>(), source.channels(), count, sign,
           grey, mask);
  });
}

}  // namespace tubula
