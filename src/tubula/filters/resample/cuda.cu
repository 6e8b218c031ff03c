#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/resample/box_backend.hpp"
#include "tubula/filters/resample/native_grid_backend.hpp"

namespace tubula {

void copy_box_cuda(const Context& context, const Grid<const float>& source, const Index3& first, float shift,
                   const Grid<float>& target) {
  launch_for_each(context, "copy a box", target.count(), [=] __device__(Index offset) {
    const Index3 voxel = first + target.voxel(offset);
    target.data[offset] = source(voxel.x, voxel.y, voxel.z) + shift;
  });
}

}  // namespace tubula
