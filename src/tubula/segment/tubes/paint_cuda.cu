#include "tubula/compute/cuda/launch.cuh"
#include "tubula/segment/tubes/paint_backend.hpp"
#include "tubula/segment/tubes/paint_lanes.hpp"

namespace tubula {
namespace {

// One block per stroke, its threads spread over columns, rows and slices. Strokes overlap, but all write 1.
__global__ void paint_kernel(PaintTarget target, const Stroke* strokes) {
  const Stroke stroke = strokes[blockIdx.x];
  const IndexRange slices = reached(target, stroke, {}, 2);
  for (Index z = slices.begin + threadIdx.z; z < slices.end; z += blockDim.z) {
    const float place_z = static_cast<float>(z) * target.spacing.z;
    const StrokePart in_slice = StrokePart().near(stroke, 2, place_z);
    const IndexRange rows = reached(target, stroke, in_slice, 1);
    for (Index y = rows.begin + threadIdx.y; y < rows.end; y += blockDim.y) {
      const float place_y = static_cast<float>(y) * target.spacing.y;
      const IndexRange columns = reached(target, stroke, in_slice.near(stroke, 1, place_y), 0);
      for (Index x = columns.begin + threadIdx.x; x < columns.end; x += blockDim.x) {
        if (scalar::is_painted(stroke, static_cast<float>(x) * target.spacing.x, place_y, place_z,
                               target.values(x, y, z))) {
          target.mask(x, y, z) = 1;
        }
      }
    }
  }
}

}  // namespace

void paint_cuda(const Context& context, const PaintTarget& target, const Buffer<Stroke>& strokes) {
  const dim3 threads(8, 8, target.mask.size.z == 1 ? 1 : 4);
  launch(context, "paint", paint_kernel, {static_cast<unsigned>(strokes.size()), threads}, target,
         strokes.data());
}

}  // namespace tubula
