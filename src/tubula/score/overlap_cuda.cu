#include <algorithm>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/score/overlap.hpp"

namespace tubula {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerMultiprocessor = 8;

using Total = unsigned long long;

/// Voxels are 0 or 1, so the set bits of sixteen of them are their count.
__device__ int count_set(const uint4& voxels) {
  return __popc(voxels.x | voxels.y << 1 | voxels.z << 2 | voxels.w << 3);
}

__global__ void overlap_kernel(const std::uint8_t* __restrict__ first,
                               const std::uint8_t* __restrict__ second, Index count, Total* totals) {
  const Index thread = static_cast<Index>(blockIdx.x) * kThreads + threadIdx.x;
  const Index stride = static_cast<Index>(gridDim.x) * kThreads;
  const Index words = count / 16;
  Total sums[3] = {};
  for (Index i = thread; i < words; i += stride) {
    const uint4 a = reinterpret_cast<const uint4*>(first)[i];
    const uint4 b = reinterpret_cast<const uint4*>(second)[i];
    sums[0] += count_set(a);
    sums[1] += count_set(b);
    sums[2] += count_set(make_uint4(a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w));
  }
  if (const Index i = words * 16 + thread; i < count) {
    sums[0] += first[i];
    sums[1] += second[i];
    sums[2] += first[i] & second[i];
  }
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    for (int lanes = 16; lanes > 0; lanes /= 2) sums[k] += __shfl_down_sync(~0U, sums[k], lanes);
    if (threadIdx.x % 32 == 0 && sums[k] != 0) atomicAdd(totals + k, sums[k]);
  }
}

}  // namespace

Overlap count_overlap_cuda(const Context& context, const Image& first, const Image& second) {
  const Index count = first.geometry().voxel_count();
  const Index blocks = std::min<Index>(divide_up(count, kThreads * 16),
                                       context.state()->gpu->multiprocessors() * kBlocksPerMultiprocessor);
  const Buffer<Total> totals(context, 3, Fill::zeros);
  launch(context, "overlap", overlap_kernel, {static_cast<unsigned>(blocks), kThreads},
         first.data<std::uint8_t>(), second.data<std::uint8_t>(), count, totals.data());
  const std::vector<Total> sums = totals.to_vector(context);
  return {static_cast<Index>(sums[0]), static_cast<Index>(sums[1]), static_cast<Index>(sums[2])};
}

}  // namespace tubula
