#include "tubula/compute/parallel.hpp"
#include "tubula/filters/smooth/downsample_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/smooth/downsample_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

void downsample_row(Grid<const float> source, Index3 step, Grid<float> target, Index y, Index z) {
  const auto rows = covered_rows(source, step, y, z);
  float* out = target.row(y, z);
  Index x = 0;
#if HWY_TARGET != HWY_SCALAR
  const auto columns = [&](Index i) {
    return (load(rows[0] + i) + load(rows[1] + i)) + (load(rows[2] + i) + load(rows[3] + i));
  };
  for (; (x + kLanes) * step.x <= source.size.x; x += kLanes) {
    const Lane low = columns(x * step.x);
    Lane sum = low + low;
    if (step.x == 2) {
      const Lane high = columns(2 * x + kLanes);
      sum = hn::ConcatEven(LaneTag(), high, low) + hn::ConcatOdd(LaneTag(), high, low);
    }
    store(sum * Splat(0.125F), out + x);
  }
#endif
  for (; x < target.size.x; ++x) out[x] = covered_mean(rows, x, step.x, source.size.x);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(downsample_row);

void downsample_cpu(const Context& context, Grid<const float> source, Index3 step, Grid<float> target) {
  const Index3 size = target.size;
  parallel_for(context, size.y * size.z, divide_up(Index{1} << 15, size.x), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      HWY_DYNAMIC_DISPATCH(downsample_row)(source, step, target, row % size.y, row / size.y);
  });
}

}  // namespace tubula
#endif
