#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/navigate/register/match_lanes.hpp"

namespace tubula {
namespace {

namespace match = scalar::match;

constexpr int kTile = 128;
// The odd stride puts the same cell of different factors in different banks.
constexpr int kFactorStride = 3 * kTile + 1;
constexpr int kProductThreads = 192;
static_assert(kProductThreads >= kProducts && kProductThreads >= kTile);

/// A block weighs a tile of one view's cells, and then each of its threads sums one product.
__global__ void __launch_bounds__(kProductThreads)
    products_kernel(MatchJob job, const float* planes, float* parts) {
  __shared__ float factors[kFactors * kFactorStride];
  const int thread = static_cast<int>(threadIdx.x);
  const int first = 2 * job.width + static_cast<int>(blockIdx.x) * kTile;
  const int count = min(kTile, job.cells - 2 * job.width - first);
  if (thread < count)
    match::weigh_cells(job, first + thread, planes + Index{kPlanes} * blockIdx.y * job.cells,
                       factors + thread, count, kFactorStride);
  __syncthreads();
  if (thread >= kProducts) return;
  int a = 0;
  int b = thread;
  while (b > a) b -= ++a;
  float sum = 0;
  for (int i = 0; i < 3 * count; ++i) sum += factors[a * kFactorStride + i] * factors[b * kFactorStride + i];
  parts[(Index{blockIdx.y} * gridDim.x + blockIdx.x) * kProducts + thread] = sum;
}

/// A block for each view, with a thread for each bin.
__global__ void __launch_bounds__(kBins* kBins) information_kernel(MatchJob job, float* information) {
  __shared__ int counts[kBins * kBins];
  __shared__ int columns[kBins];
  __shared__ float rows[kBins];
  const int thread = static_cast<int>(threadIdx.x);
  const int view = static_cast<int>(blockIdx.x);
  counts[thread] = 0;
  __syncthreads();
  for (int cell = thread; cell < job.cells; cell += kBins * kBins) {
    if (job.weights[cell] == 0) continue;
    share_out(match::in_bins(job.seen[cell]), match::in_bins(match::shade(job, view, cell).brightness),
              [&](int bin, int parts) { atomicAdd(&counts[bin], parts); });
  }
  __syncthreads();
  if (thread < kBins) {
    int sum = 0;
    for (int row = 0; row < kBins; ++row) sum += counts[row * kBins + thread];
    columns[thread] = sum;
  }
  __syncthreads();
  if (thread < kBins) rows[thread] = information_in_row(&counts[thread * kBins], columns);
  __syncthreads();
  if (thread != 0) return;
  float sum = 0;
  for (const float row : rows) sum += row;
  information[view] = sum;
}

}  // namespace

void sum_products_cuda(const Context& context, const MatchJob& job, float* products) {
  const int tiles = static_cast<int>(divide_up(job.cells - 4 * job.width, kTile));
  const Buffer<float> plane_buffer(context, Index{kPlanes} * job.views * job.cells);
  const Buffer<float> part_buffer(context, Index{kProducts} * job.views * tiles);
  float* planes = plane_buffer.data();
  float* parts = part_buffer.data();
  launch_for_each(context, "light cells", Index{job.views} * job.cells, [job, planes] __device__(Index item) {
    const int view = static_cast<int>(item) / job.cells;
    match::light_cells(job, view, static_cast<int>(item) % job.cells,
                       planes + Index{kPlanes} * view * job.cells);
  });
  const int inner = job.cells - 2 * job.width;
  launch_for_each(context, "flow cells", Index{job.views} * inner,
                  [job, planes, inner] __device__(Index item) {
                    const int view = static_cast<int>(item) / inner;
                    match::flow_cells(job, view, job.width + static_cast<int>(item) % inner,
                                      planes + Index{kPlanes} * view * job.cells);
                  });
  launch(context, "sum products", products_kernel, {dim3(tiles, job.views), kProductThreads}, job, planes,
         parts);
  launch_for_each(context, "sum tiles", Index{job.views} * kProducts,
                  [parts, tiles, products] __device__(Index item) {
                    const float* part = parts + item / kProducts * tiles * kProducts + item % kProducts;
                    float sum = 0;
                    for (int tile = 0; tile < tiles; ++tile) sum += part[tile * kProducts];
                    products[item] = sum;
                  });
}

void share_information_cuda(const Context& context, const MatchJob& job, float* information) {
  launch(context, "mutual information", information_kernel, {dim3(job.views), kBins * kBins}, job,
         information);
}

void pool_frame_cuda(const Context& context, const PoolJob& job) {
  launch_for_each(
      context, "pool frame", job.cells,
      [job] __device__(Index cell) { match::pool_cells(job, static_cast<int>(cell)); }, 64);
}

}  // namespace tubula
