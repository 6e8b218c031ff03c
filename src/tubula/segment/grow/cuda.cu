// Gradient and growth in one cooperative launch. Resident blocks share out the tiles that are awake, and meet
// at a barrier after each round.

#include <cooperative_groups.h>

#include <algorithm>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/segment/grow/shape_backend.hpp"
#include "tubula/segment/grow/tile.cuh"

namespace tubula {
namespace {

// More blocks would hide more latency, but lengthen every barrier.
constexpr int kBlocksPerMultiprocessor = 2;

struct Progress {
  FloodTally tally;
  /// The lengths of the lists of rounds, in rotation: one is read, one grows and one is cleared.
  int awake[3];
};

struct TileState {
  int listed_for;  ///< The latest round for which the tile was woken.
  int tested;
  int lists[2];  ///< An entry of the list of awake tiles, for even and for odd rounds.
};

/// Zeros at the launch.
struct Workspace {
  Progress* progress;
  TileState* tiles;
  Word* admitted;  ///< Tile by tile, for those that have been tested.

  __device__ void wake(int tile, int round) const {
    if (tile >= 0 && atomicExch(&tiles[tile].listed_for, round) != round)
      tiles[atomicAdd(&progress->awake[round % 3], 1)].lists[round % 2] = tile;
  }
};

template <class T>
__global__ void __launch_bounds__(kTileWords, kBlocksPerMultiprocessor)
    flood_kernel(const __grid_constant__ FloodJob job, const T* voxels, const Workspace space) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const auto block = static_cast<int>(blockIdx.x);
  const auto blocks = static_cast<int>(gridDim.x);
  FloodTally& tally = space.progress->tally;
  if (job.admission.test == Admission::Test::gradient) {
    find_steepest(job, voxels, tally.steepest);
    grid.sync();
  }
  const Passing passing = passing_measures(job.admission, __ldcg(&tally.steepest));
  plant_seeds(job, voxels, passing, tally, [&](int tile) { space.wake(tile, 1); });
  // With a block for every tile, testing them all now takes no longer than testing the first.
  const bool tests_ahead = job.tiles.count() <= blocks;
  if (tests_ahead) {
    for_each_patch(job, [&](int tile, const SmallPatch& patch) {
      atomicOr(reinterpret_cast<unsigned long long*>(space.admitted) + tile * kTileWords + threadIdx.x,
               TileThread(job, tile).test(voxels, passing, patch));
    });
  }

  for (int round = 1;; ++round) {
    grid.sync();
    const int awake = __ldcg(&space.progress->awake[round % 3]);
    if (awake == 0) return;
    if (grid.thread_rank() == 0) {
      space.progress->awake[(round + 2) % 3] = 0;
      add_to(tally.tile_visits, awake);
    }
    for (int entry = block; entry < awake; entry += blocks) {
      const int tile = __ldcg(&space.tiles[entry].lists[round % 2]);
      const TileThread thread(job, tile);
      Word* stored = space.admitted + Index{tile} * kTileWords + threadIdx.x;
      const bool is_tested = tests_ahead || __ldcg(&space.tiles[tile].tested) != 0;
      const Word admitted = is_tested ? load_fresh(stored) : thread.test(voxels, passing);
      if (!is_tested) *stored = admitted;
      const unsigned sides = thread.visit(admitted, tally.voxels);
      // The visit held a barrier, so every warp has read this.
      if (threadIdx.x == 0) space.tiles[tile].tested = 1;
      const int side = TileThread::lane();
      if ((sides >> side & 1) != 0) space.wake(job.tiles.beyond(tile, side), round + 1);
    }
  }
}

template <class T>
void launch_flood(const Context& context, FloodJob job, const T* voxels, Workspace space) {
  const int blocks = std::min(job.tiles.count() * SmallPatch::kCount,
                              kBlocksPerMultiprocessor * context.state()->gpu->multiprocessors());
  void* arguments[] = {&job, &voxels, &space};
  check_cuda(
      cudaLaunchCooperativeKernel(flood_kernel<T>, blocks, kTileWords, arguments, 0, stream_of(context)),
      "grow");
}

}  // namespace

FloodTally flood_cuda(const Context& context, const FloodJob& job) {
  // On a slice, each further allocation or copy would be a good part of the whole time.
  const Index tiles = job.tiles.count();
  const std::size_t seed_bytes = job.seed_count * sizeof(FloodSeed);
  const std::shared_ptr<void> memory = allocate(
      context, sizeof(Progress) + seed_bytes + tiles * (sizeof(TileState) + kTileWords * sizeof(Word)),
      Fill::zeros);
  Workspace space{};
  space.admitted = static_cast<Word*>(memory.get());
  space.progress = reinterpret_cast<Progress*>(space.admitted + tiles * kTileWords);
  space.tiles = reinterpret_cast<TileState*>(space.progress + 1);
  FloodJob on_device = job;
  on_device.seeds = reinterpret_cast<FloodSeed*>(space.tiles + tiles);
  if (job.seed_count > 1) copy_to_device(context, on_device.seeds, job.seeds, seed_bytes);

  visit_voxels(job, [&](const auto* voxels) { launch_flood(context, on_device, voxels, space); });
  if (job.mask != nullptr) unpack_bits_cuda(context, job.region, BitsFor::set_voxels, job.mask);
  FloodTally tally;
  copy_to_host(context, &tally, &space.progress->tally, sizeof(tally));
  if (tally.failed_seeds > 0) copy_to_host(context, job.seeds, on_device.seeds, seed_bytes);
  return tally;
}

}  // namespace tubula
