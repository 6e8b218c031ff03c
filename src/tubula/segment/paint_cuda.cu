#include "tubula/compute/cuda.cuh"
#include "tubula/segment/paint_backend.hpp"
#include "tubula/segment/paint_lanes.hpp"

namespace tubula {
namespace {

// One block per stroke, its threads spread over columns, rows and slices. Strokes overlap, but all write 1.
__global__ void paint_kernel(Canvas canvas, const Stroke* strokes) {
  const Stroke stroke = strokes[blockIdx.x];
  const IndexRange slices = reached(canvas, stroke, {}, 2);
  for (Index z = slices.begin + threadIdx.z; z < slices.end; z += blockDim.z) {
    const float place_z = static_cast<float>(z) * canvas.spacing.z;
    const StrokePart in_slice = StrokePart().near(stroke, 2, place_z);
    const IndexRange rows = reached(canvas, stroke, in_slice, 1);
    for (Index y = rows.begin + threadIdx.y; y < rows.end; y += blockDim.y) {
      const float place_y = static_cast<float>(y) * canvas.spacing.y;
      const IndexRange columns = reached(canvas, stroke, in_slice.near(stroke, 1, place_y), 0);
      for (Index x = columns.begin + threadIdx.x; x < columns.end; x += blockDim.x) {
        if (scalar::is_painted(stroke, static_cast<float>(x) * canvas.spacing.x, place_y, place_z,
                               canvas.values(x, y, z))) {
          canvas.mask(x, y, z) = 1;
        }
      }
    }
  }
}

}  // namespace

void paint_cuda(const Context& context, const Canvas& canvas, const Buffer<Stroke>& strokes) {
  const dim3 threads(8, 8, canvas.mask.size.z == 1 ? 1 : 4);
  launch(context, "paint", paint_kernel, {static_cast<unsigned>(strokes.size()), threads}, canvas,
         strokes.data());
}

}  // namespace tubula
