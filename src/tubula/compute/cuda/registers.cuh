#pragma once

// For the inner loops of kernels. The compiler likes to work out anew, at each use, what it derived from a
// thread's index or from the start of shared memory. It cannot see through a shuffle.

#include "tubula/compute/cuda/launch.cuh"

namespace tubula {

/// The same value. The whole warp must call it, in a block whose width is a multiple of a warp.
__device__ __forceinline__ unsigned held_in_register(unsigned value) {
  return __shfl_sync(kWholeWarp, value, static_cast<int>(threadIdx.x));
}

/// For an address in shared memory.
template <class T>
__device__ __forceinline__ T* held_in_register(T* shared) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(held_in_register(address)));
}

}  // namespace tubula
