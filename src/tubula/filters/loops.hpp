#pragma once

// Passes over words of bits or over runs are the same on both back ends. They are written once, as templates
// over `Loops`, which is CpuLoops (loops_cpu.hpp) or CudaLoops (loops_cuda.cuh):
//
//   loops.for_each(name, count, body)       calls body(item) for 0..count, in any order
//   loops.prefix_sums(name, count, amount)  sums amount(item) over the items before each
//
// A body is a lambda that captures by value and is marked TUBULA_LOOP_BODY.

#include "tubula/compute/memory.hpp"

#ifdef __CUDACC__
#define TUBULA_LOOP_BODY __host__ __device__
#else
#define TUBULA_LOOP_BODY
#endif

namespace tubula {

struct PrefixSums {
  Buffer<Index> before;  ///< For each item, the sum over those before it.
  Index total = 0;
};

}  // namespace tubula
