// Convolution as matrix products on the tensor cores, in half precision with single-precision sums. A warp
// makes 16 pixels of a few rows for one block of outputs. Its operands come straight through the L1 cache: in
// a product the order of the channels is free, so each thread takes four that lie together.

#include <cuda_fp16.h>

#include <cstring>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/nn/layers.hpp"

namespace tubula::nn {
namespace {

using Halves = Features<__half>;

constexpr int kPixels = 16;
constexpr int kRows = 4;
constexpr int kWarps = 4;

/// Adds 16 pixels by 16 inputs, times those inputs by 8 outputs. Thread 4g + t holds inputs 4t to 4t + 3 of
/// the pixels g and g + 8 and of output g, and the sums of those pixels for outputs 2t and 2t + 1.
__device__ __forceinline__ void multiply_add(uint2 near, uint2 far, uint2 weights, float (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(near.x), "r"(far.x), "r"(near.y), "r"(far.y), "r"(weights.x), "r"(weights.y));
#else
  const auto pair = [](unsigned bits, int thread) {
    const unsigned theirs = __shfl_sync(kWholeWarp, bits, thread);
    return __half22float2(*reinterpret_cast<const __half2*>(&theirs));
  };
  const int thread = threadIdx.x;
  for (int step = 0; step < 8; ++step) {
    const bool is_first = step % 2 == 0;
    for (int sum = 0; sum < 4; ++sum) {
      const uint2 pixel = sum < 2 ? near : far;
      const float2 a = pair(is_first ? pixel.x : pixel.y, thread / 4 * 4 + step / 2);
      const float2 b = pair(is_first ? weights.x : weights.y, (2 * (thread % 4) + sum % 2) * 4 + step / 2);
      sums[sum] += a.x * b.x + a.y * b.y;
    }
  }
#endif
}

template <int kSide>
__global__ void __launch_bounds__(kWarps* kWarp)
    convolve_kernel(Layer layer, const __half* __restrict__ parameters, Halves source, Halves target) {
  constexpr int kReach = kSide / 2;
  const int group = threadIdx.x / 4;
  const int quarter = threadIdx.x % 4;
  // Neighbouring thread blocks make the outputs of the same pixels, whose inputs are then in the cache.
  const int block = blockIdx.x % target.blocks;
  const int x = blockIdx.x / target.blocks * kPixels + group;
  const int top = (blockIdx.y * kWarps + threadIdx.y) * kRows;
  const int z = blockIdx.z;
  if (top >= target.height) return;

  // The outputs are dealt to two products so that a thread ends with four that lie together.
  const uint2* weights = reinterpret_cast<const uint2*>(parameters + layer.weights) +
                         (block * source.blocks * layer.taps() * kBlock + group / 2 * 4 + group % 2) * 4 +
                         quarter;
  float sums[kRows][2][4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float bias = parameters[layer.biases + block * kBlock + 4 * quarter + i];
#pragma unroll
    for (auto& row : sums) row[i / 2][i % 2] = row[i / 2][2 + i % 2] = bias;
  }

  const int row_step = source.blocks * source.width * 4;
  for (int input = 0; input < source.blocks; ++input) {
    for (int slice = z - layer.depth / 2; slice <= z + layer.depth / 2;
         ++slice, weights += kSide * kSide * kBlock * 4) {
      if (slice < 0 || slice >= source.depth) continue;
      const uint2* corner = reinterpret_cast<const uint2*>(source.row(top, slice, input) + x) + quarter;
#pragma unroll
      for (int tap = 0; tap < kSide; ++tap) {
        uint2 pixels[kRows + kSide - 1][2];
#pragma unroll
        for (int row = 0; row < kRows + kSide - 1; ++row) {
#pragma unroll
          for (int half = 0; half < 2; ++half) {
            const int right = 8 * half + tap - kReach;
            const bool is_inside = static_cast<unsigned>(top + row - kReach) < source.height &&
                                   static_cast<unsigned>(x + right) < source.width;
            pixels[row][half] = is_inside ? __ldg(corner + (row - kReach) * row_step + right * 4) : uint2{};
          }
        }
#pragma unroll
        for (int down = 0; down < kSide; ++down) {
#pragma unroll
          for (int product = 0; product < 2; ++product) {
            const uint2 matrix = __ldg(weights + ((down * kSide + tap) * kBlock + 2 * product) * 4);
#pragma unroll
            for (int row = 0; row < kRows; ++row)
              multiply_add(pixels[row + down][0], pixels[row + down][1], matrix, sums[row][product]);
          }
        }
      }
    }
  }

  constexpr float kLargestHalf = 65504;
  const float least = layer.is_rectified ? 0 : -kLargestHalf;
  const auto packed = [&](const float* two) {
    const __half2 pair = __floats2half2_rn(fminf(fmaxf(two[0], least), kLargestHalf),
                                           fminf(fmaxf(two[1], least), kLargestHalf));
    return *reinterpret_cast<const unsigned*>(&pair);
  };
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (top + row >= target.height || x + 8 * half >= target.width) continue;
      reinterpret_cast<uint2*>(target.row(top + row, z, block) + x + 8 * half)[quarter] = {
          packed(&sums[row][0][2 * half]), packed(&sums[row][1][2 * half])};
    }
  }
}

template <class Body>
__global__ void for_each_place_kernel(Halves places, Body body) {
  const int x = blockIdx.y * blockDim.x + threadIdx.x;
  const unsigned row = blockIdx.x / places.blocks;
  if (x < places.width) body(x, row % places.height, row / places.height, blockIdx.x % places.blocks);
}

}  // namespace

struct CudaEngine {
  using Value = __half;
  const Context& context;
  Buffer<std::uint16_t> parameters;

  template <class Body>
  void for_each(const Halves& places, const Body& body) const {
    constexpr int kThreads = 128;
    const dim3 blocks(places.rows() * places.blocks, divide_up(places.width, kThreads));
    launch(context, "network", for_each_place_kernel<Body>, {blocks, kThreads}, places, body);
  }

  void convolve(const Layer& layer, const Halves& source, const Halves& target) const {
    const dim3 blocks(divide_up(target.width, kPixels) * target.blocks,
                      divide_up(target.height, kWarps * kRows), target.depth);
    launch(context, "convolution", layer.side == 3 ? convolve_kernel<3> : convolve_kernel<1>,
           {blocks, dim3(kWarp, kWarps)}, layer, reinterpret_cast<const __half*>(parameters.data()), source,
           target);
  }
};

void run_cuda(const Context& context, const Pass& pass) {
  const std::vector<std::uint16_t>& parameters = pass.network.parameters;
  const CudaEngine engine{context, {context, std::ssize(parameters)}};
  // Through pinned memory, so that the host need not wait.
  const auto fill = [&](char* block, std::size_t offset, std::size_t count) {
    std::memcpy(block, reinterpret_cast<const char*>(parameters.data()) + offset, count);
  };
  context.state()->gpu->upload_from(fill, engine.parameters.data(), parameters.size() * sizeof(__half));
  Layers(context, engine, pass).run();
}

}  // namespace tubula::nn
