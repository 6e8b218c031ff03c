#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/resample/orient_backend.hpp"

namespace tubula {
namespace {

constexpr int kTile = 64;
constexpr int kThreadRows = 4;

template <class T>
__global__ void reorder_kernel(const T* __restrict__ source, const Reordering plan, unsigned tiles_across,
                               unsigned tiles_down, T* __restrict__ target) {
  __shared__ T tile[kTile][kTile + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
  const Index x = Index{blockIdx.x % tiles_across} * kTile;
  const Index down = Index{blockIdx.x / tiles_across % tiles_down} * kTile;
  const Index layer = blockIdx.x / tiles_across / tiles_down;
  const Index3 corner = plan.tile_axis == 1 ? Index3{x, down, layer} : Index3{x, layer, down};
  const int columns = static_cast<int>(min(Index{kTile}, plan.size.x - x));
  const int rows = static_cast<int>(min(Index{kTile}, plan.size[plan.tile_axis] - down));
  const Index source_column = plan.step.x * plan.channels;
  const Index source_row = plan.step[plan.tile_axis] * plan.channels;
  const Index3 target_step = plan.target_step();
  const Index target_row = target_step[plan.tile_axis] * plan.channels;
  source += (plan.first + dot(corner, plan.step)) * plan.channels + blockIdx.y;
  target += (dot(corner, target_step) + threadIdx.x) * plan.channels + blockIdx.y;

  const bool transposed = plan.step.x != 1 && plan.step.x != -1;
  const int lane = static_cast<int>(threadIdx.x);
#pragma unroll
  for (int k = 0; k < kTile; k += kThreadRows) {
    const int line = k + static_cast<int>(threadIdx.y);
    const int column = transposed ? line : lane;
    const int row = transposed ? lane : line;
    if (column < columns && row < rows) tile[row][column] = source[column * source_column + row * source_row];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kTile; k += kThreadRows) {
    const int row = k + static_cast<int>(threadIdx.y);
    if (lane < columns && row < rows) target[row * target_row] = tile[row][lane];
  }
}

}  // namespace

void reorder_cuda(const Context& context, const Image& source, const Reordering& plan, Image& target) {
  const auto across = static_cast<unsigned>(divide_up(plan.size.x, kTile));
  const auto down = static_cast<unsigned>(divide_up(plan.size[plan.tile_axis], kTile));
  const auto layers = static_cast<unsigned>(plan.size[plan.stack_axis()]);
  const LaunchShape shape{dim3(across * down * layers, plan.channels), dim3(kTile, kThreadRows)};
  visit_pixel_width(source.type(), [&](auto pixel) {
    using T = decltype(pixel);
    launch(context, "reorder axes", reorder_kernel<T>, shape, static_cast<const T*>(source.bytes()), plan,
           across, down, static_cast<T*>(target.bytes()));
  });
}

}  // namespace tubula
