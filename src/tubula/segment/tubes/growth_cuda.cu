#include "tubula/compute/cuda/launch.cuh"
#include "tubula/segment/tubes/growth_backend.hpp"

namespace tubula {
namespace {

constexpr int kThreadsPerVoxel = 16;
constexpr int kVoxelsPerBlock = 8;

// Fronts are small and rays wait on memory, so each chord has a thread.
__global__ void advance_kernel(GrowthStep step) {
  __shared__ GrowthStep::Chord chords[kVoxelsPerBlock][GrowthStep::kMostChords];
  const Index item = static_cast<Index>(blockIdx.x) * kVoxelsPerBlock + threadIdx.y;
  const bool is_used = item < step.front.size && static_cast<int>(threadIdx.x) < step.chord_count();
  GrowthStep::Chord* own = chords[threadIdx.y];
  const GrowthStep::Candidate at = is_used ? step.candidate(item) : GrowthStep::Candidate{};
  if (is_used) own[threadIdx.x] = step.chord(at, threadIdx.x);
  __syncthreads();
  if (is_used && threadIdx.x == 0) step.advance(item, at, [own](int number) { return own[number]; });
}

}  // namespace

void describe_lumen_cuda(const Context& context, const GrowthStep& step, GrownVoxel* voxels) {
  launch_for_each(context, "describe the lumen", step.front.size,
                  [=] __device__(Index item) { voxels[item] = step.describe(item); });
}

void take_step_cuda(const Context& context, const GrowthStep& step) {
  if (step.front.step == 0)
    return launch_for_each(context, "plant seeds", step.front.size,
                           [step] __device__(Index seed) { step.plant(seed); });
  const auto blocks = static_cast<unsigned>(divide_up(step.front.size, kVoxelsPerBlock));
  launch(context, "grow the lumen", advance_kernel, {blocks, dim3(kThreadsPerVoxel, kVoxelsPerBlock)}, step);
}

}  // namespace tubula
