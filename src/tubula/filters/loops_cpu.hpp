#pragma once

#include <numeric>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/loops.hpp"

/// Calls `function(loops, ...)`, with CudaLoops in their place if the loops' context is on the GPU.
#if TUBULA_HAS_CUDA
#define TUBULA_RUN_LOOPS(function, loops, ...)                                                            \
  ((loops).context.device() == ::tubula::Device::cuda ? function(CudaLoops{(loops).context}, __VA_ARGS__) \
                                                      : function(loops, __VA_ARGS__))
#else
#define TUBULA_RUN_LOOPS(function, loops, ...) function(loops, __VA_ARGS__)
#endif

namespace tubula {

struct CpuLoops {
  const Context& context;
  Index piece = Index{1} << 14;  ///< Items to a task. Costly ones want fewer.

  template <class Body>
  void for_each(const char* /*name*/, Index count, const Body& body) const {
    parallel_for(context, count, piece, [&](Index begin, Index end) {
      // The compiler can keep a local copy's captures in registers.
      const Body local = body;
      for (Index item = begin; item < end; ++item) local(item);
    });
  }

  template <class Amount>
  PrefixSums prefix_sums(const char* name, Index count, const Amount& amount) const {
    const Buffer<Index> sums(context, count);
    Index* before = sums.data();
    std::vector<Index> pieces(divide_up(count, piece) + 1);
    parallel_for(context, count, piece, [&](Index begin, Index end) {
      Index sum = 0;
      for (Index item = begin; item < end; ++item) {
        before[item] = sum;
        sum += amount(item);
      }
      pieces[begin / piece + 1] = sum;
    });
    std::partial_sum(pieces.begin(), pieces.end(), pieces.begin());
    for_each(name, count, [before, bases = pieces.data(), size = piece](Index item) {
      before[item] += bases[item / size];
    });
    return {sums, pieces.back()};
  }
};

}  // namespace tubula
