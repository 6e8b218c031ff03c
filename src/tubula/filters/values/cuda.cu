#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/values/scatter_backend.hpp"
#include "tubula/filters/values/voxelwise_lanes.hpp"

namespace tubula {

void voxelwise_cuda(const Context& context, const Voxelwise& work) {
  launch_for_each(context, "voxelwise", work.count, [work] __device__(Index i) {
    work.result[i] = scalar::operate(work, work.a[i], work.b[i]);
  });
}

}  // namespace tubula
