#include <cooperative_groups.h>

#include "tubula/centerline/ridges/backend.hpp"
#include "tubula/compute/cuda/launch.cuh"

namespace tubula {
namespace {

using Counter = unsigned long long;

constexpr int kRidgeThreads = 256;
// Several loads in flight per thread are what fills the memory bus with narrow pixels.
constexpr int kVoxelsPerThread = 8;
constexpr int kVoxelsPerBlock = kRidgeThreads * kVoxelsPerThread;
constexpr int kSlicesPerThread = 16;

LaunchShape shape_for(Index count, Index per_block) {
  return {static_cast<unsigned>(divide_up(count, per_block)), kRidgeThreads};
}

/// Each thread walks along z, and keeps the sums of the last two slices.
__global__ void smooth_kernel(Grid<const std::int16_t> values, unsigned blocks_per_slice,
                              std::int16_t* __restrict__ target) {
  const auto [width, height, depth] = values.size;
  const Index slice = width * height;
  const Index pixel = static_cast<Index>(blockIdx.x % blocks_per_slice) * kRidgeThreads + threadIdx.x;
  if (pixel >= slice) return;
  const bool inside = is_smoothed(pixel % width, width) && is_smoothed(pixel / width, height);
  const auto row_sum = [](const std::int16_t* at) { return __ldg(at - 1) + 2 * __ldg(at) + __ldg(at + 1); };
  const auto slice_sum = [&](Index z) {
    if (!inside || z < 0 || z >= values.size.z) return 0;
    const std::int16_t* at = values.data + z * slice + pixel;
    return row_sum(at - values.size.x) + 2 * row_sum(at) + row_sum(at + values.size.x);
  };
  const Index first = static_cast<Index>(blockIdx.x / blocks_per_slice) * kSlicesPerThread;
  int below = slice_sum(first - 1);
  int here = slice_sum(first);
#pragma unroll 4
  for (int step = 0; step < kSlicesPerThread; ++step) {
    const Index z = first + step;
    const int above = slice_sum(z + 1);
    const auto mean = static_cast<std::int16_t>((below + 2 * here + above) / kBinomialSum);
    if (z < depth) target[z * slice + pixel] = inside && is_smoothed(z, depth) ? mean : kUnsmoothed;
    below = here;
    here = above;
  }
}

/// A place of its own in a list for each thread that calls, at one atomic operation a warp.
template <class T>
__device__ T reserve(T* count) {
  const auto group = cooperative_groups::coalesced_threads();
  T first = 0;
  if (group.thread_rank() == 0) first = atomicAdd(count, static_cast<T>(group.size()));
  return group.shfl(first, 0) + group.thread_rank();
}

/// Adds the threads of the block for which `condition` holds to `total`. All must call.
__device__ void count_threads(bool condition, Counter* total) {
  const int count = __syncthreads_count(condition);
  if (threadIdx.x == 0 && count > 0) atomicAdd(total, count);
}

/// Writes the smoothed values that the band keeps, and a bit for each candidate: a byte a thread.
__global__ void band_kernel(RidgeVolume volume, RidgeBand band, std::int16_t* __restrict__ banded,
                            std::uint8_t* __restrict__ candidates, Counter* total) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const Index first = static_cast<Index>(blockIdx.x) * kVoxelsPerBlock + threadIdx.x;
  const Index voxels = volume.values.count();
  std::int16_t values[kVoxelsPerThread];
  std::int16_t smoothed[kVoxelsPerThread];
#pragma unroll
  for (int k = 0; k < kVoxelsPerThread; ++k) {
    const Index i = first + k * kRidgeThreads;
    values[k] = i < voxels ? volume.values.data[i] : 0;
    smoothed[k] = i < voxels ? volume.smoothed[i] : kUnsmoothed;
  }
  unsigned bits = 0;
#pragma unroll
  for (int k = 0; k < kVoxelsPerThread; ++k) {
    const Index i = first + k * kRidgeThreads;
    if (i < voxels) banded[i] = band.keeps(values[k], smoothed[k]) ? smoothed[k] : 0;
    if (band.is_candidate(values[k], smoothed[k])) bits |= 1U << k;
  }
  candidates[static_cast<Index>(blockIdx.x) * kRidgeThreads + threadIdx.x] = static_cast<std::uint8_t>(bits);
  if (bits != 0) atomicAdd(&count, __popc(bits));
  __syncthreads();
  if (threadIdx.x == 0 && count > 0) atomicAdd(total, count);
}

/// A block gathers its candidates, then those of them that are crests, so that full warps do the arithmetic.
__global__ void crest_kernel(RidgeVolume volume, const std::int16_t* __restrict__ banded,
                             const std::uint8_t* __restrict__ candidates, Crest* __restrict__ crests,
                             Counter* crest_total, Counter* judged_total) {
  __shared__ std::uint16_t judged[kVoxelsPerBlock];
  __shared__ std::uint16_t curved[kVoxelsPerBlock];
  __shared__ int judged_count;
  __shared__ int curved_count;
  __shared__ Counter first_crest;
  if (threadIdx.x == 0) judged_count = curved_count = 0;
  __syncthreads();
  const Index first = static_cast<Index>(blockIdx.x) * kVoxelsPerBlock;
  const Index row = volume.row();
  const Index slice = volume.slice();
  const unsigned bits = candidates[static_cast<Index>(blockIdx.x) * kRidgeThreads + threadIdx.x];
  for (int k = 0; bits >> k != 0; ++k) {
    const auto place = static_cast<std::uint16_t>(k * kRidgeThreads + threadIdx.x);
    if ((bits >> k & 1) != 0 && volume.judges(first + place)) judged[reserve(&judged_count)] = place;
  }
  __syncthreads();
  if (judged_count == 0) return;
  for (int i = threadIdx.x; i < judged_count; i += kRidgeThreads) {
    if (curves_down_twice(whole_hessian(banded + first + judged[i], row, slice)))
      curved[reserve(&curved_count)] = judged[i];
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(judged_total, judged_count);
    first_crest = atomicAdd(crest_total, curved_count);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < curved_count; i += kRidgeThreads) {
    const Index offset = first + curved[i];
    const WholeHessian hessian = whole_hessian(banded + offset, row, slice);
    crests[first_crest + i] = describe_crest(banded, offset, row, slice, hessian,
                                             ascending_eigenvalues(hessian.diagonal(), hessian.mixed()));
  }
}

__global__ void mark_kernel(const Crest* __restrict__ crests, Index count, CrestLimits limits,
                            std::uint8_t* __restrict__ ridges, Counter* total) {
  const Index i = static_cast<Index>(blockIdx.x) * kRidgeThreads + threadIdx.x;
  const bool admitted = i < count && limits.admit(crests[i]);
  if (admitted) ridges[crests[i].offset] = 1;
  count_threads(admitted, total);
}

}  // namespace

void round_to_int16_cuda(const Context& context, const float* source, Index count, std::int16_t* target) {
  launch_for_each(context, "round to int16", count,
                  [=] __device__(Index i) { target[i] = nearest_int16(source[i]); });
}

void smooth_binomial_cuda(const Context& context, const Grid<const std::int16_t>& values,
                          std::int16_t* target) {
  const auto blocks_per_slice =
      static_cast<unsigned>(divide_up(values.size.x * values.size.y, kRidgeThreads));
  const auto layers = static_cast<unsigned>(divide_up(values.size.z, kSlicesPerThread));
  launch(context, "binomial smoothing", smooth_kernel, {blocks_per_slice * layers, kRidgeThreads}, values,
         blocks_per_slice, target);
}

CrestList list_crests_cuda(const Context& context, const RidgeVolume& volume, const RidgeBand& band) {
  const LaunchShape shape = shape_for(volume.values.count(), kVoxelsPerBlock);
  const Buffer<std::int16_t> banded(context, volume.values.count());
  const Buffer<std::uint8_t> candidates(context, Index{shape.blocks.x} * kRidgeThreads);
  const Buffer<Counter> counts(context, 3, Fill::zeros);
  launch(context, "ridge band", band_kernel, shape, volume, band, banded.data(), candidates.data(),
         counts.data());
  const Buffer<Crest> crests(context, static_cast<Index>(counts.first(context, 1)[0]));
  launch(context, "ridge crests", crest_kernel, shape, volume, banded.data(), candidates.data(),
         crests.data(), counts.data() + 1, counts.data() + 2);
  const std::vector<Counter> totals = counts.to_vector(context);
  return {crests, static_cast<Index>(totals[1]), static_cast<Index>(totals[2])};
}

Index mark_crests_cuda(const Context& context, const CrestList& list, const CrestLimits& limits,
                       std::uint8_t* ridges) {
  if (list.count == 0) return 0;
  const Buffer<Counter> total(context, 1, Fill::zeros);
  launch(context, "mark ridges", mark_kernel, shape_for(list.count, kRidgeThreads), list.crests.data(),
         list.count, limits, ridges, total.data());
  return static_cast<Index>(total.to_vector(context)[0]);
}

}  // namespace tubula
