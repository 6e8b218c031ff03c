#include <cfloat>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {
namespace {

constexpr int kThreads = 128;
// A warp reduces a brick in registers, so that only about one voxel in seven costs an atomic.
constexpr int kColumns = 2;
constexpr int kBrickX = kColumns * kWarp;
constexpr int kBrickY = 16;
constexpr int kBrickZ = 16;

/// Positive floats are ordered like signed integers, and negative ones like unsigned ones reversed.
__device__ void atomic_max(float* target, float value) {
  if (__float_as_int(value) >= 0) {
    atomicMax(reinterpret_cast<int*>(target), __float_as_int(value));
  } else {
    atomicMin(reinterpret_cast<unsigned*>(target), __float_as_uint(value));
  }
}

__device__ Index at_most(Index value, Index limit) {
  return value < limit ? value : limit;
}

// Bricks that overhang the image read its last column and row again, which changes no maximum.
template <class T>
__global__ void __launch_bounds__(kThreads)
    projection_kernel(Grid<const T> image, Index3 bricks, float* along_x, float* along_y, float* along_z) {
  const Index brick = (static_cast<Index>(blockIdx.x) * kThreads + threadIdx.x) / kWarp;
  if (brick >= bricks.x * bricks.y * bricks.z) return;
  const int lane = threadIdx.x % kWarp;
  const Index3 size = image.size;
  const Index first_x = brick % bricks.x * kBrickX + lane;
  const Index first_y = brick / bricks.x % bricks.y * kBrickY;
  const Index first_z = brick / (bricks.x * bricks.y) * kBrickZ;

  float most_along_z[kBrickY][kColumns];
#pragma unroll
  for (int j = 0; j < kBrickY; ++j) {
#pragma unroll
    for (int i = 0; i < kColumns; ++i) most_along_z[j][i] = -FLT_MAX;
  }

  for (Index z = first_z; z < at_most(first_z + kBrickZ, size.z); ++z) {
    float values[kBrickY][kColumns];
#pragma unroll
    for (int j = 0; j < kBrickY; ++j) {
      const T* row = image.row(at_most(first_y + j, size.y - 1), z);
#pragma unroll
      for (int i = 0; i < kColumns; ++i) values[j][i] = __ldg(row + at_most(first_x + i * kWarp, size.x - 1));
    }
#pragma unroll
    for (int i = 0; i < kColumns; ++i) {
      float most = -FLT_MAX;
#pragma unroll
      for (int j = 0; j < kBrickY; ++j) {
        most = fmaxf(most, values[j][i]);
        most_along_z[j][i] = fmaxf(most_along_z[j][i], values[j][i]);
      }
      if (first_x + i * kWarp < size.x) atomic_max(along_y + z * size.x + first_x + i * kWarp, most);
    }
    // Lane j keeps the maximum of row j, so that the warp writes them together.
    float own_row = -FLT_MAX;
#pragma unroll
    for (int j = 0; j < kBrickY; ++j) {
      float most = values[j][0];
#pragma unroll
      for (int i = 1; i < kColumns; ++i) most = fmaxf(most, values[j][i]);
#pragma unroll
      for (int apart = kWarp / 2; apart > 0; apart /= 2)
        most = fmaxf(most, __shfl_xor_sync(~0U, most, apart));
      if (lane == j) own_row = most;
    }
    if (lane < kBrickY && first_y + lane < size.y) atomic_max(along_x + z * size.y + first_y + lane, own_row);
  }

#pragma unroll
  for (int j = 0; j < kBrickY; ++j) {
#pragma unroll
    for (int i = 0; i < kColumns; ++i) {
      const Index x = first_x + i * kWarp;
      if (x < size.x && first_y + j < size.y)
        atomic_max(along_z + (first_y + j) * size.x + x, most_along_z[j][i]);
    }
  }
}

}  // namespace

void project_cuda(const Context& context, const Image& image, Projections& projections) {
  const Index3& size = image.geometry().size;
  const Buffer<float> maxima(context, size.y * size.z + size.x * size.z + size.x * size.y);
  float* along_x = maxima.data();
  float* along_y = along_x + size.y * size.z;
  float* along_z = along_y + size.x * size.z;
  launch_for_each(context, "clear projections", maxima.size(),
                  [=] __device__(Index i) { along_x[i] = -FLT_MAX; });

  const Index3 bricks{divide_up(size.x, kBrickX), divide_up(size.y, kBrickY), divide_up(size.z, kBrickZ)};
  const LaunchShape shape{static_cast<unsigned>(divide_up(bricks.x * bricks.y * bricks.z, kThreads / kWarp)),
                          kThreads};
  if (image.type() == PixelType::uint8) {
    launch(context, "projection", projection_kernel<std::uint8_t>, shape, read_grid<std::uint8_t>(image),
           bricks, along_x, along_y, along_z);
  } else {
    launch(context, "projection", projection_kernel<float>, shape, read_grid<float>(image), bricks, along_x,
           along_y, along_z);
  }

  const float* source = maxima.data();
  for (Projection& projection : projections.along) {
    copy_to_host(context, projection.values.data(), source, projection.values.size() * sizeof(float));
    source += projection.values.size();
  }
}

}  // namespace tubula
