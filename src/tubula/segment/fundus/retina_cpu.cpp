#include "tubula/segment/fundus/retina_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/segment/fundus/retina_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/segment/fundus/retina_lanes.hpp"

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(find_candidates);
HWY_EXPORT(measure_depths);
HWY_EXPORT(enlarge_mask);

Candidates find_candidates_cpu(const Context& context, const RetinaPlan& plan) {
  return HWY_DYNAMIC_DISPATCH(find_candidates)(context, plan);
}

void measure_depths_cpu(const Context& context, const Channel& mask, float unit, const Plane& depths) {
  HWY_DYNAMIC_DISPATCH(measure_depths)(context, mask, unit, depths);
}

void enlarge_mask_cpu(const Context& context, const VesselMap& map, const Channel& within, Image& mask) {
  HWY_DYNAMIC_DISPATCH(enlarge_mask)(context, map, within, mask);
}

}  // namespace tubula
#endif
