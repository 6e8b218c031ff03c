#pragma once

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/loops.hpp"

namespace tubula {

/// Replaces each value by the sum of those before it, and returns the last sum.
Index exclusive_sums_cuda(const Context& context, const Buffer<Index>& values);

struct CudaLoops {
  const Context& context;

  template <class Body>
  void for_each(const char* name, Index count, const Body& body) const {
    launch_for_each(context, name, count, body);
  }

  template <class Amount>
  PrefixSums prefix_sums(const char* name, Index count, const Amount& amount) const {
    const Buffer<Index> sums(context, count + 1);
    for_each(name, count + 1, StoreAmount<Amount>{amount, count, sums.data()});
    return {sums, exclusive_sums_cuda(context, sums)};
  }

  template <class Amount>
  struct StoreAmount {
    Amount amount;
    Index count;
    Index* amounts;

    __device__ void operator()(Index item) const { amounts[item] = item < count ? amount(item) : 0; }
  };
};

}  // namespace tubula
