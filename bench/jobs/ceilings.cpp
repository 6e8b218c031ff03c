// Measures how fast the device moves bytes and does arithmetic. The other benchmarks' floors follow from
// that.

#include "ceilings.hpp"

#include <algorithm>
#include <cstring>

#include "common.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ceilings.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

/// Returns the number of operations. There are enough chains to hide the latency of each.
double multiply_add(float* sink) {
  constexpr int kChains = 12;
  constexpr int kSteps = 1 << 20;
  Lane chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = Splat(*sink + static_cast<float>(k));
  for (int step = 0; step < kSteps; ++step) {
    for (Lane& value : chains) value = MulAdd(value, Splat(0.5F), Splat(1));
  }
  for (const Lane value : chains) *sink += hn::GetLane(hn::SumOfLanes(LaneTag(), value));
  return 2.0 * kChains * kSteps * kLanes;
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(multiply_add);

namespace {

constexpr Index kBytes = Index{512} << 20;

/// The best of the runs, in `amount` a second. `work` may set it.
template <class Work>
double rate(const Context& context, const bench::json& request, const double& amount, const Work& work) {
  const std::vector<double> seconds = bench::measure(context, request, work)["seconds"];
  return amount / std::ranges::min(seconds);
}

bench::json measure_ceilings(const Context& context, const Image& /*volume*/, const bench::json& request) {
  const Buffer<char> source(context, kBytes);
  const Buffer<char> target(context, kBytes);
  const Index tasks = 8 * Index{context.threads()};
  const Buffer<float> sinks(context, tasks, Fill::zeros);
  double operations = 0;
#if TUBULA_HAS_CUDA
  if (context.device() == Device::cuda) {
    const auto host = bench::pinned_block(kBytes);
    const auto copy_from = [&](const void* from) {
      return [&, from] { bench::copy_cuda(context, target.data(), from, kBytes); };
    };
    return {{"device", context.description()},
            {"bandwidth", rate(context, request, 2.0 * kBytes, copy_from(source.data()))},
            {"link", rate(context, request, kBytes, copy_from(host.get()))},
            {"arithmetic", rate(context, request, operations,
                                [&] { operations = bench::multiply_add_cuda(context, sinks.data()); })}};
  }
#endif
  // Pages that were never written would all be one page of zeros.
  std::memset(source.data(), 1, kBytes);
  const auto copy = [&] {
    parallel_for(context, kBytes, divide_up(kBytes, context.threads()), [&](Index begin, Index end) {
      std::memcpy(target.data() + begin, source.data() + begin, end - begin);
    });
  };
  const auto compute = [&] {
    parallel_for(context, tasks, 1, [&](Index task, Index) {
      const double done = HWY_DYNAMIC_DISPATCH(multiply_add)(sinks.data() + task);
      if (task == 0) operations = done * static_cast<double>(tasks);
    });
  };
  return {{"device", context.description()},
          {"bandwidth", rate(context, request, 2.0 * kBytes, copy)},
          {"arithmetic", rate(context, request, operations, compute)}};
}

const bench::Job kCeilingsJob("ceilings", measure_ceilings);

}  // namespace
}  // namespace tubula
#endif
