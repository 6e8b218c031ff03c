#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/segment/tubes/ridge_points_lanes.hpp"

namespace tubula {
namespace {

constexpr int kTileWidth = 32;
constexpr int kTileHeight = 8;
// A block walks through this many slices, which it then finds in its cache.
constexpr int kTileDepth = 16;

using Counter = unsigned long long;

template <int kDimension>
__global__ void search_kernel(RidgeSearch search, Index tiles_across, Cut* cuts, Counter capacity,
                              Counter* count) {
  const Index3 size = search.smoothed.size;
  const Index x = blockIdx.x % tiles_across * kTileWidth + threadIdx.x;
  const Index y = blockIdx.x / tiles_across * kTileHeight + threadIdx.y;
  if (x >= size.x || y >= size.y) return;
  const Index slice = size.x * size.y;
  const Index step_x[3] = {x > 0 ? -1 : 0, 0, x + 1 < size.x ? 1 : 0};
  const Index step_y[3] = {y > 0 ? -size.x : 0, 0, y + 1 < size.y ? size.x : 0};
  const Index first = static_cast<Index>(blockIdx.y) * kTileDepth;
  const float* centre = &search.smoothed(x, y, first);
  for (Index z = first; z < min(first + kTileDepth, size.z); ++z, centre += slice) {
    const Index step_z[3] = {z > 0 ? -slice : 0, 0, z + 1 < size.z ? slice : 0};
    const auto at = [&](int dx, int dy, int dz) {
      return centre[step_x[dx + 1] + step_y[dy + 1] + step_z[dz + 1]];
    };
    if (!scalar::may_be_crest<kDimension>(at, search)) continue;
    const scalar::Crest crest = scalar::find_crest<kDimension>(at, search);
    if (!crest.found) continue;
    const Counter place = atomicAdd(count, 1);
    if (place >= capacity) continue;
    cuts[place] = search.cut({x, y, z}, {crest.offset.x, crest.offset.y, crest.offset.z},
                             {crest.axis.x, crest.axis.y, crest.axis.z});
  }
}

}  // namespace

UnsetVector<Cut> search_ridges_cuda(const Context& context, const RidgeSearch& search) {
  const Index3& size = search.smoothed.size;
  const Index tiles_across = divide_up(size.x, kTileWidth);
  const LaunchShape shape{dim3(tiles_across * divide_up(size.y, kTileHeight), divide_up(size.z, kTileDepth)),
                          dim3(kTileWidth, kTileHeight)};
  // A list that turns out too short is filled again at the length that the first try counted.
  for (Index capacity = search.smoothed.count() / 128 + 1;;) {
    const Buffer<Cut> cuts(context, capacity);
    const Buffer<Counter> counter(context, 1, Fill::zeros);
    launch(context, "ridge points", size.z == 1 ? search_kernel<2> : search_kernel<3>, shape, search,
           tiles_across, cuts.data(), capacity, counter.data());
    const auto count = static_cast<Index>(counter.to_vector(context)[0]);
    if (count <= capacity) return cuts.first<UnsetVector<Cut>>(context, count);
    capacity = count;
  }
}

}  // namespace tubula
