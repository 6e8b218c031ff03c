#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/smooth/downsample_backend.hpp"

namespace tubula {

void downsample_cuda(const Context& context, Grid<const float> source, Index3 step, Grid<float> target) {
  // A warp per row shares out the cost of finding the row.
  launch_for_each(context, "downsample", target.size.y * target.size.z * kWarp, [=] __device__(Index item) {
    const Index y = item / kWarp % target.size.y;
    const Index z = item / kWarp / target.size.y;
    const auto rows = covered_rows(source, step, y, z);
    for (Index x = item % kWarp; x < target.size.x; x += kWarp)
      target(x, y, z) = covered_mean(rows, x, step.x, source.size.x);
  });
}

}  // namespace tubula
