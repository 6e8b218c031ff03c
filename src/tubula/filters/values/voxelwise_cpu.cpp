#include "tubula/compute/parallel.hpp"
#include "tubula/filters/values/voxelwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/values/voxelwise_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/filters/values/voxelwise_lanes.hpp"

TUBULA_LANES_BEGIN

void operate_on_span(Voxelwise work, Index begin, Index end) {
  for (Index i = begin; i < end; i += kLanes)
    store(operate(work, load(work.a + i, end - i), load(work.b + i, end - i)), work.result + i, end - i);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(operate_on_span);

void voxelwise_cpu(const Context& context, const Voxelwise& work) {
  parallel_for(context, work.count, Index{1} << 16, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(operate_on_span)(work, begin, end);
  });
}

}  // namespace tubula
#endif
