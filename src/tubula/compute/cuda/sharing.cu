#include <cuda_runtime.h>

#include "tubula/compute/cuda/sharing.hpp"

namespace tubula {

int exchange_cuda_device(int ordinal) noexcept {
  int before = -1;
  if (cudaGetDevice(&before) == cudaSuccess && (before == ordinal || cudaSetDevice(ordinal) == cudaSuccess))
    return before;
  cudaGetLastError();
  return -1;
}

void wait_for_all_streams(int ordinal) noexcept {
  const int before = exchange_cuda_device(ordinal);
  if (before < 0) return;
  cudaDeviceSynchronize();
  exchange_cuda_device(before);
}

}  // namespace tubula
