#include <algorithm>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/simd/lanes.hpp"
#include "tubula/filters/resample/rescale_backend.hpp"

#define TUBULA_AT_LANE(...) [=] __device__(__VA_ARGS__)

TUBULA_LANES_BEGIN

template <class Body>
__global__ void for_each_lane_kernel(Index length, Body body) {
  for (Index x = blockIdx.y * blockDim.x + threadIdx.x; x < length; x += gridDim.y * blockDim.x)
    body(x, blockIdx.x);
}

template <class Body>
void for_each_lane(const Context& context, Index length, Index rows, const Body& body) {
  const dim3 blocks(rows, std::min<Index>(divide_up(length, 512), 1024));
  launch(context, "rescale", for_each_lane_kernel<Body>, {blocks, 128}, length, body);
}

// NOLINTNEXTLINE(readability-identifier-naming)
TUBULA_LANE_FUNCTION Lane Floor(Lane a) {
  return floorf(a);
}
TUBULA_LANE_FUNCTION Lane columns_from(Index x) {
  return static_cast<float>(x);
}
TUBULA_LANE_FUNCTION Lane gather(const float* values, Lane index, int stride) {
  return values[static_cast<int>(index) * stride];
}
template <class T>
TUBULA_LANE_FUNCTION Lane load_values(const T* source, Index) {
  return *source;
}
TUBULA_LANE_FUNCTION void store_values(Lane value, float* target, Index) {
  *target = value;
}
TUBULA_LANE_FUNCTION void store_values(Lane value, std::uint8_t* target, Index) {
  *target = value > 0 ? 1 : 0;
}

TUBULA_LANES_END

#include "tubula/filters/resample/rescale_lanes.hpp"

namespace tubula {

void rescale_across_cuda(const Context& context, const RowRescaling& pass, const Image& source,
                         Image& target) {
  scalar::rescale_across(context, pass, source, target);
}

void rescale_along_cuda(const Context& context, const AxisMapping& axis, const Image& source, int channel,
                        Image& target) {
  scalar::rescale_along(context, axis, source, channel, target);
}

}  // namespace tubula
