#include "grow_cuda.hpp"

#include <cooperative_groups.h>

#include <algorithm>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/grid.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/segment/grow/tile.cuh"

namespace tubula::bench {
namespace {

struct State {
  FloodTally tally;
  FloodSeed seed;
  int busy_until;  ///< The round after the last that changed something.
};

__device__ const std::int32_t* voxels_of(const FloodJob& job) {
  return static_cast<const std::int32_t*>(job.voxels);
}

template <class Body>
__device__ void for_each_tile(const FloodJob& job, const Body& body) {
  for (int tile = static_cast<int>(blockIdx.x); tile < job.tiles.count();
       tile += static_cast<int>(gridDim.x)) {
    const Index3 place =
        job.tiles.first_place(tile) + job.tiles.within_tile(static_cast<int>(threadIdx.x)).as<Index>();
    const Index word =
        job.tiles.holds(place) ? job.region.row(place.y, place.z) + place.x - job.region.words : -1;
    body(TileThread(job, tile), word);
  }
}

__device__ void test_everything(const FloodJob& job, const BitGrid& admitted, State& state) {
  const Passing passing = passing_measures(job.admission, __ldcg(&state.tally.steepest));
  plant_seeds(job, voxels_of(job), passing, state.tally, [](int) {});
  for_each_tile(job, [&](const TileThread& thread, Index word) {
    const Word bits = thread.test(voxels_of(job), passing);
    if (word >= 0) admitted.words[word] = bits;
  });
}

__device__ void visit_everything(const FloodJob& job, const BitGrid& admitted, State& state, int round) {
  for_each_tile(job, [&](const TileThread& thread, Index word) {
    if (thread.visit(word >= 0 ? admitted.words[word] : 0, state.tally.voxels) != 0)
      state.busy_until = round + 1;
  });
}

__global__ void steepest_kernel(const __grid_constant__ FloodJob job, State* state) {
  find_steepest(job, voxels_of(job), state->tally.steepest);
}

__global__ void test_kernel(const __grid_constant__ FloodJob job, BitGrid admitted, State* state) {
  test_everything(job, admitted, *state);
}

__global__ void bit_round_kernel(const __grid_constant__ FloodJob job, BitGrid admitted, State* state,
                                 int round) {
  visit_everything(job, admitted, *state, round);
}

__global__ void __launch_bounds__(kTileWords, 2)
    static_kernel(const __grid_constant__ FloodJob job, BitGrid admitted, State* state) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  if (job.admission.test == Admission::Test::gradient)
    find_steepest(job, voxels_of(job), state->tally.steepest);
  grid.sync();
  test_everything(job, admitted, *state);
  grid.sync();
  for (int round = 0; __ldcg(&state->busy_until) >= round; ++round) {
    visit_everything(job, admitted, *state, round);
    grid.sync();
  }
}

__global__ void voxel_round_kernel(Grid<std::uint8_t> region, BitGrid admitted, State* state, int round) {
  __shared__ std::uint8_t storage[34 * 34 * 3];
  const Vector3<int> pitch{1, static_cast<int>(blockDim.x) + 2,
                           static_cast<int>((blockDim.x + 2) * (blockDim.y + 2))};
  const Index3 within{threadIdx.x, threadIdx.y, threadIdx.z};
  const Index3 shape{blockDim.x, blockDim.y, blockDim.z};
  const Index3 voxel = Index3{blockIdx.x, blockIdx.y, blockIdx.z} * shape + within;
  const auto is_in = [&](const Index3& at) {
    return region.contains(at.x, at.y, at.z) && region(at.x, at.y, at.z) != 0;
  };
  std::uint8_t* own = storage + dot(within.as<int>() + Vector3<int>{1, 1, 1}, pitch);
  const bool was_in = is_in(voxel);
  *own = was_in;
#pragma unroll
  for (int side = 0; side < kSides; ++side) {
    Vector3<int> step;
    step[side / 2] = side % 2 * 2 - 1;
    if (within[side / 2] == (side % 2 == 0 ? 0 : shape[side / 2] - 1))
      own[dot(step, pitch)] = is_in(voxel + step.as<Index>());
  }
  bool open = !was_in && region.contains(voxel.x, voxel.y, voxel.z) &&
              (admitted.row(voxel.y, voxel.z)[voxel.x / kWordBits] >> voxel.x % kWordBits & 1) != 0;
  for (;;) {
    __syncthreads();
    const bool joins =
        open && (own[-1] | own[1] | own[-pitch.y] | own[pitch.y] | own[-pitch.z] | own[pitch.z]) != 0;
    if (__syncthreads_or(joins) == 0) break;
    if (joins) *own = 1;
    open &= !joins;
  }
  if (was_in || *own == 0) return;
  region(voxel.x, voxel.y, voxel.z) = 1;
  state->busy_until = round + 1;
}

/// The memory of one run, and its stages as separate launches.
struct Run {
  const Context& context;
  FloodJob job;
  BitMask admitted{context, job.region.size};
  Buffer<State> state{context, 1, Fill::zeros};

  Run(const Context& chosen, const FloodJob& given) : context(chosen), job(given) {
    job.seeds = &state.data()->seed;
  }

  LaunchShape block_per_tile() const { return {static_cast<unsigned>(job.tiles.count()), kTileWords}; }

  void test() const {
    if (job.admission.test == Admission::Test::gradient)
      launch(context, "steepest gradient", steepest_kernel, block_per_tile(), job, state.data());
    launch(context, "test voxels", test_kernel, block_per_tile(), job, admitted.grid(), state.data());
  }

  template <class Round>
  FloodTally relaunch(const Round& launch_round) const {
    State seen{};
    for (int round = 0; seen.busy_until == round; ++round) {
      launch_round(round);
      copy_to_host(context, &seen, state.data(), sizeof(seen));
    }
    return seen.tally;
  }

  void unpack() const { unpack_bits_cuda(context, job.region, BitsFor::set_voxels, job.mask); }
};

}  // namespace

FloodTally flood_relaunching(const Context& context, const FloodJob& job) {
  const Run run{context, job};
  run.test();
  run.unpack();
  const Index3& size = job.region.size;
  const dim3 threads = size.z == 1 ? dim3(32, 32) : dim3(16, 8, 8);
  const dim3 blocks(divide_up(size.x, threads.x), divide_up(size.y, threads.y), divide_up(size.z, threads.z));
  return run.relaunch([&](int round) {
    launch(context, "round over voxels", voxel_round_kernel, {blocks, threads},
           Grid<std::uint8_t>{job.mask, size}, run.admitted.grid(), run.state.data(), round);
  });
}

FloodTally flood_relaunching_bits(const Context& context, const FloodJob& job) {
  const Run run{context, job};
  run.test();
  const FloodTally tally = run.relaunch([&](int round) {
    launch(context, "round over bits", bit_round_kernel, run.block_per_tile(), run.job, run.admitted.grid(),
           run.state.data(), round);
  });
  run.unpack();
  return tally;
}

FloodTally flood_static(const Context& context, const FloodJob& job) {
  const Run run{context, job};
  FloodJob given = run.job;
  BitGrid admitted = run.admitted.grid();
  State* state = run.state.data();
  void* arguments[] = {&given, &admitted, &state};
  const int blocks = std::min(job.tiles.count(), 2 * context.state()->gpu->multiprocessors());
  check_cuda(cudaLaunchCooperativeKernel(static_kernel, blocks, kTileWords, arguments, 0, stream_of(context)),
             "static growth");
  run.unpack();
  return run.state.to_vector(context)[0].tally;
}

}  // namespace tubula::bench
