#pragma once

// Passes over words of bits or over runs are the same on both back ends. They are written once, as templates
// over `Loops`, which is CpuLoops (loops_cpu.hpp) or CudaLoops:
//
//   loops.for_each(name, count, body)       calls body(item) for 0..count, in any order
//   loops.prefix_sums(name, count, amount)  sums amount(item) over the items before each
//
// A body is a lambda that captures by value and is marked TUBULA_LOOP_BODY. TUBULA_LOOPS_ON_GPU follows each
// template, and leaves its GPU version to the .cu file that includes it.

#include "tubula/compute/memory.hpp"

#ifdef __CUDACC__
#include "tubula/compute/cuda/launch.cuh"
#define TUBULA_LOOP_BODY __host__ __device__
#define TUBULA_LOOPS_ON_GPU(function) template decltype(function<CudaLoops>) function<CudaLoops>
#else
#define TUBULA_LOOP_BODY
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a template.
#define TUBULA_LOOPS_ON_GPU(function) extern template decltype(function<CudaLoops>) function<CudaLoops>
#endif

namespace tubula {

struct PrefixSums {
  Buffer<Index> before;  ///< For each item, the sum over those before it.
  Index total = 0;
};

struct CudaLoops {
  const Context& context;

  template <class Body>
  void for_each(const char* name, Index count, const Body& body) const;
  template <class Amount>
  PrefixSums prefix_sums(const char* name, Index count, const Amount& amount) const;
};

#ifdef __CUDACC__
/// Replaces each value by the sum of those before it, and returns the last sum.
Index exclusive_sums_cuda(const Context& context, const Buffer<Index>& values);

template <class Amount>
struct StoreAmount {
  Amount amount;
  Index count;
  Index* amounts;
  __device__ void operator()(Index item) const { amounts[item] = item < count ? amount(item) : 0; }
};

template <class Body>
void CudaLoops::for_each(const char* name, Index count, const Body& body) const {
  launch_for_each(context, name, count, body);
}

template <class Amount>
PrefixSums CudaLoops::prefix_sums(const char* name, Index count, const Amount& amount) const {
  const Buffer<Index> sums(context, count + 1);
  for_each(name, count + 1, StoreAmount<Amount>{amount, count, sums.data()});
  return {sums, exclusive_sums_cuda(context, sums)};
}
#endif

}  // namespace tubula
