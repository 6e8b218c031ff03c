#include "ceilings.hpp"
#include "tubula/compute/cuda/launch.cuh"

namespace tubula::bench {

void copy_cuda(const Context& context, void* target, const void* source, std::size_t bytes) {
  check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_of(context)), "copying");
}

double multiply_add_cuda(const Context& context, float* sink) {
  constexpr int kChains = 8;
  constexpr int kSteps = 4096;
  const Index threads = Index{context.state()->gpu->multiprocessors()} * 16384;
  launch_for_each(context, "multiply-add", threads, [sink] __device__(Index thread) {
    float chains[kChains];
    for (int k = 0; k < kChains; ++k) chains[k] = static_cast<float>(thread + k);
#pragma unroll 64
    for (int step = 0; step < kSteps; ++step) {
      for (float& value : chains) value = value * 0.5F + 1;
    }
    float sum = 0;
    for (const float value : chains) sum += value;
    if (sum < 0) *sink = sum;
  });
  return 2.0 * kChains * kSteps * static_cast<double>(threads);
}

std::shared_ptr<void> pinned_block(std::size_t bytes) {
  void* block = nullptr;
  check_cuda(cudaMallocHost(&block, bytes), "pinning host memory");
  return {block, cudaFreeHost};
}

}  // namespace tubula::bench
