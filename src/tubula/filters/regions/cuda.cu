#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/regions/pieces_backend.hpp"

namespace tubula {

void spread_cuda(const Context& context, const TerritoryStep& step) {
  launch_for_each(context, "spread territories", step.front.size, step);
}

}  // namespace tubula
