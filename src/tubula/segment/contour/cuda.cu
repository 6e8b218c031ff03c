#include "tubula/compute/cuda/launch.cuh"
#include "tubula/segment/contour/lanes.hpp"

namespace tubula {
namespace {

/// A block per tile and a thread per voxel. All of a round's steps stay in shared memory.
template <int kDimension>
__global__ void __launch_bounds__(512) step_tiles_kernel(ContourRound round) {
  using Layout = scalar::TileLayout<kDimension>;
  constexpr int kThreads = Layout::kWidth * Layout::kHeight * Layout::kDepth;
  __shared__ float fields[2][Layout::kCount];
  __shared__ float edge_weight[Layout::kCount];
  const Index3 corner = round.corners[blockIdx.x];
  const Grid<const float> grey = round.grey;
  const int thread = (threadIdx.z * Layout::kHeight + threadIdx.y) * Layout::kWidth + threadIdx.x;
  for (int i = thread; i < Layout::kCount; i += kThreads) {
    const Index3 at = corner + Index3{i % Layout::kRow - 1, i % Layout::kSlice / Layout::kRow - 1,
                                      i / Layout::kSlice - Layout::kRimZ};
    const bool exists = grey.contains(at.x, at.y, at.z);
    const Index offset = grey.offset(at.x, at.y, at.z);
    fields[0][i] = fields[1][i] = exists ? round.before[offset] : 0.0F;
    edge_weight[i] = !exists ? 0.0F : round.edge_weight == nullptr ? 1.0F : round.edge_weight[offset];
  }
  __syncthreads();

  const Index3 voxel = corner + Index3{threadIdx.x, threadIdx.y, threadIdx.z};
  const bool exists = grey.contains(voxel.x, voxel.y, voxel.z);
  const Index offset = grey.offset(voxel.x, voxel.y, voxel.z);
  const int place = Layout::place(threadIdx.x, threadIdx.y, threadIdx.z);
  const float force = exists ? scalar::force_at(grey.data[offset], edge_weight[place], round.forces) : 0.0F;
  const float first = fields[0][place];
  const float* own_weight = edge_weight + place;
  float value = first;
  for (int step = 0; step < kStepsPerRound; ++step) {
    const float* now = fields[step % 2] + place;
    value = scalar::step_field<kDimension>(
        [&](int i) { return now[i]; }, [&](int i) { return own_weight[i]; }, force, round.forces.per_voxel);
    value = voxel == round.seed ? 1.0F : *own_weight > 0 ? value : 0.0F;
    fields[1 - step % 2][place] = value;
    __syncthreads();
  }

  const bool moved = __syncthreads_or(fabsf(value - first) > kRestingChange) != 0;
  const bool occupied = __syncthreads_or(value > 0.5F) != 0;
  if (exists) round.after[offset] = moved ? value : first;
  if (thread == 0) round.reports[blockIdx.x] = (moved ? kTileMoved : 0) | (occupied ? kTileOccupied : 0);
}

struct FindEdges {
  Grid<const float> grey;
  Vec3f scale;
  float* edge_weight;

  __device__ void operator()(Index offset) const {
    const Index3 voxel = grey.voxel(offset);
    const auto at = [&](int dx, int dy, int dz) {
      const Index3 next = voxel + Index3{dx, dy, dz};
      return grey.contains(next.x, next.y, next.z) ? grey(next.x, next.y, next.z) : grey.data[offset];
    };
    edge_weight[offset] = scalar::edge_weight_at(at, scale);
  }
};

}  // namespace

void step_tiles_cuda(const Context& context, const ContourRound& round) {
  const bool flat = round.grey.size.z == 1;
  const Index3 tile = contour_tile(flat ? 2 : 3);
  launch(context, "contour steps", flat ? step_tiles_kernel<2> : step_tiles_kernel<3>,
         {dim3(round.tile_count), dim3(tile.x, tile.y, tile.z)}, round);
}

void find_edges_cuda(const Context& context, Grid<const float> grey, const Vec3f& scale, float* edge_weight) {
  launch_for_each(context, "contour edges", grey.count(), FindEdges{grey, scale, edge_weight});
}

}  // namespace tubula
