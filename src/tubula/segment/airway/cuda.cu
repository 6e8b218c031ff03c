#include "tubula/compute/cuda/launch.cuh"
#include "tubula/segment/airway/stages.hpp"
#include "tubula/segment/airway/trachea_backend.hpp"

namespace tubula::airway {

void fill_outside_cuda(const Context& context, const std::uint8_t* within, float* values, Index count) {
  launch_for_each(context, "fill outside", count, [=] __device__(Index at) {
    if (within[at] == 0) values[at] = 0;
  });
}

}  // namespace tubula::airway
