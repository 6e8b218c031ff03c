#include "tubula/segment/fundus/retina_lanes.hpp"

namespace tubula {

Candidates find_candidates_cuda(const Context& context, const RetinaPlan& plan) {
  return scalar::find_candidates(context, plan);
}

void measure_depths_cuda(const Context& context, const Channel& mask, float unit, const Plane& depths) {
  scalar::measure_depths(context, mask, unit, depths);
}

void enlarge_mask_cuda(const Context& context, const VesselMap& map, const Channel& within, Image& mask) {
  scalar::enlarge_mask(context, map, within, mask);
}

}  // namespace tubula
