#if defined(TUBULA_FILTERS_VOXELWISE_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_VOXELWISE_LANES
#undef TUBULA_FILTERS_VOXELWISE_LANES
#else
#define TUBULA_FILTERS_VOXELWISE_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/filters/values/voxelwise.hpp"

TUBULA_LANES_BEGIN

TUBULA_LANE_FUNCTION Lane operate(const Voxelwise& work, Lane a, Lane b) {
  const Lane first = Splat(work.first);
  const Lane second = Splat(work.second);
  switch (work.operation) {
    case Operation::add_scaled:
      return MulAdd(b, first, a);
    case Operation::scale:
      return MulAdd(a, first, second);
    case Operation::maximum:
      return Max(a, b);
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / (b + first);
    case Operation::clamp:
      return Min(Max(a, first), second);
    case Operation::between:
      break;
  }
  return IfThenElseZero(And(a > first, a <= second), Splat(1));
}

TUBULA_LANES_END

#endif
