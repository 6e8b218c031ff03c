// A thread takes a column of voxels along z, and unpacks each of their tensors once. It shares them with its
// neighbours a slice at a time, so the threads on a block's rim only serve the others.

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/enhance/diffusion/lanes.hpp"

namespace tubula {
namespace {

using namespace scalar;

constexpr int kColumns = 32;
constexpr int kStepRows = 16;
constexpr int kStepSlices = 63;

struct PackedVoxel {
  float value;
  float vesselness;
  float axis;
};

/// The fields of a thread's voxel and its neighbours in one slice. Those never read cost nothing.
struct Surroundings {
  float fields[kFieldCount][3][3];
};

template <Stencil kStencil>
__global__ void __launch_bounds__(kColumns* kStepRows, 2)
    diffuse_kernel(DiffusionStep step, unsigned tiles_x, unsigned tiles_y) {
  // With three slices in turn, one barrier a slice is enough.
  __shared__ float shared[3][kFieldCount][kStepRows][kColumns];
  const Index3 size = step.image.size;
  const int column = static_cast<int>(threadIdx.x);
  const int row = static_cast<int>(threadIdx.y);
  const Index x = Index{blockIdx.x % tiles_x} * (kColumns - 2) + column - 1;
  const Index y = Index{blockIdx.x / tiles_x % tiles_y} * (kStepRows - 2) + row - 1;
  const Index first = Index{blockIdx.x / tiles_x / tiles_y} * kStepSlices;
  const int count = static_cast<int>(min(size.z - first, Index{kStepSlices}));
  const int last = static_cast<int>(min(size.z - 1 - first, Index{kStepSlices}));
  const bool writes =
      column > 0 && column < kColumns - 1 && row > 0 && row < kStepRows - 1 && x < size.x && y < size.y;
  const Index area = size.x * size.y;
  Index voxel =
      step.image.offset(min(max(x, Index{0}), size.x - 1), min(max(y, Index{0}), size.y - 1), first);
  const Sides along_x{x > 0 ? 1.0F : 0.0F, x + 1 < size.x ? 1.0F : 0.0F};
  const Sides along_y{y > 0 ? 1.0F : 0.0F, y + 1 < size.y ? 1.0F : 0.0F};

  const auto fetch = [&](Index offset) {
    return PackedVoxel{__ldg(step.image.data + offset), __ldg(step.vesselness + offset),
                       __ldg(step.packed_axis + offset)};
  };
  // A warp asks the cache for its row of the next round: each lane for one slice, volume and part of the row.
  constexpr int kLead = 3;
  const int lead = kLead + column % 3;
  const int volume = column / 3 % 3;
  const float* wanted = (volume == 0   ? step.image.data
                         : volume == 1 ? step.vesselness
                                       : step.packed_axis) +
                        step.image.offset(min(max(x - column + column / 9 * 10, Index{0}), size.x - 1),
                                          min(max(y, Index{0}), size.y - 1), first + lead);
  // The rim reads what an inner thread does, to stay inside the array.
  const int inner_column = min(max(column, 1), kColumns - 2);
  const int inner_row = min(max(row, 1), kStepRows - 2);
  const auto exchange = [&](const PackedVoxel& packed, int turn) {
    Surroundings near;
    const auto publish = [&](Field field, float value) {
      if (field != kZz) shared[turn][field][row][column] = value;
      near.fields[field][1][1] = value;
    };
    publish(kValue, packed.value);
    link_shares(step, packed.vesselness, packed.axis, publish);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 9 * kFieldCount; ++k) {
      const int dy = k / 3 % 3;
      const int dx = k % 3;
      if (dx != 1 || dy != 1)
        near.fields[k / 9][dy][dx] = shared[turn][k / 9][inner_row + dy - 1][inner_column + dx - 1];
    }
    return near;
  };

  const PackedVoxel below = fetch(first > 0 ? voxel - area : voxel);
  const PackedVoxel own = fetch(voxel);
  Index ahead = last > 0 ? voxel + area : voxel;
  PackedVoxel next = fetch(ahead);
  Surroundings window[3];
  window[1] = exchange(below, 1);
  window[2] = exchange(own, 2);
  const auto at = [&](Field field, int dx, int dy, int dz) {
    return window[dz + 1].fields[field][dy + 1][dx + 1];
  };
  for (int round = 0; round < count; round += 3) {
    if (round + lead <= last)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(wanted)));
    wanted += 3 * area;
#pragma unroll
    for (int turn = 0; turn < 3; ++turn, voxel += area) {
      const int z = round + turn;
      if (z >= count) return;
      const PackedVoxel above = next;
      if (z + 2 <= last) ahead += area;
      next = fetch(ahead);
      const float before = writes && step.momentum != 0 ? step.before[voxel] : 0;
      window[0] = window[1];
      window[1] = window[2];
      window[2] = exchange(above, turn);
      const Sides along_z{z > 0 || first > 0 ? 1.0F : 0.0F, z < last ? 1.0F : 0.0F};
      const float value = at(kValue, 0, 0, 0);
      const float change =
          MulAdd(value - before, step.momentum, inflow<kStencil>(at, along_x, along_y, along_z));
      if (writes) step.target[voxel] = value + change;
    }
  }
}

}  // namespace

void diffuse_cuda(const Context& context, const DiffusionStep& step) {
  const Index3 size = step.image.size;
  const auto tiles_x = static_cast<unsigned>(divide_up(size.x, kColumns - 2));
  const auto tiles_y = static_cast<unsigned>(divide_up(size.y, kStepRows - 2));
  const auto runs = static_cast<unsigned>(divide_up(size.z, kStepSlices));
  const auto kernel = step.stencil == Stencil::published ? diffuse_kernel<Stencil::published>
                                                         : diffuse_kernel<Stencil::dissipative>;
  launch(context, "diffusion step", kernel, {tiles_x * tiles_y * runs, {kColumns, kStepRows}}, step, tiles_x,
         tiles_y);
}

}  // namespace tubula
