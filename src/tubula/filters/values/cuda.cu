#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/values/scatter_backend.hpp"
#include "tubula/filters/values/voxelwise_lanes.hpp"

namespace tubula {

void probe_bends_cuda(const Context& context, const Grid<const float>& image, const Vec3& sigma_in_voxels,
                      Bend* bends) {
  probe_bends(CudaLoops{context}, image, sigma_in_voxels, bends);
}

void voxelwise_cuda(const Context& context, const Voxelwise& work) {
  launch_for_each(context, "voxelwise", work.count, [work] __device__(Index i) {
    work.result[i] = scalar::operate(work, work.a[i], work.b[i]);
  });
}

}  // namespace tubula
