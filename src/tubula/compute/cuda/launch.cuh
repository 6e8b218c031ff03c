#pragma once

// What CUDA back ends share: error checks and named launches on the context's stream.

#include <cuda_runtime.h>

#include <string>

#include "tubula/compute/context_state.hpp"
#include "tubula/core/error.hpp"

namespace tubula {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = ~0U;

void check_cuda(cudaError_t status, const char* action);

inline cudaStream_t stream_of(const Context& context) {
  return static_cast<cudaStream_t>(context.state()->gpu->stream());
}

struct LaunchShape {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(const Context& context, const char* name, void (*kernel)(Parameters...), const LaunchShape& shape,
            const Arguments&... arguments) {
  kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream_of(context)>>>(arguments...);
  check_cuda(cudaGetLastError(), name);
}

template <class Body>
__global__ void for_each_kernel(Index count, Body body) {
  const Index item = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (item < count) body(item);
}

/// Runs the device function `body(item)` for 0..count, one thread each.
template <class Body>
void launch_for_each(const Context& context, const char* name, Index count, const Body& body,
                     unsigned threads = 256) {
  if (count == 0) return;
  launch(context, name, for_each_kernel<Body>, {static_cast<unsigned>(divide_up(count, threads)), threads},
         count, body);
}

}  // namespace tubula
