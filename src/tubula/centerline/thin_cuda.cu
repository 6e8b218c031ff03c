#include <cooperative_groups.h>

#include <algorithm>

#include "tubula/centerline/thin_backend.hpp"
#include "tubula/filters/loops_cuda.cuh"
#include "tubula/filters/voxel_list_backend.hpp"

// One cooperative launch does all passes. Each thread owns a column of the list of set voxels and drops the
// deleted ones from it. A block gathers the voxels that a pass can reach in a queue, so that its warps are
// full for the tests.

namespace tubula {
namespace {

constexpr int kThreads = 1024;

/// A list entry is a voxel's position, above three bits for the parities of x, y and z.
constexpr int kParityBits = 3;
constexpr Index kParityMask = (1 << kParityBits) - 1;
constexpr Index kDropped = -1;

struct FirstPosition {
  constexpr Index operator()(Index word) const { return word * kWordBits; }
};

struct ThinWork {
  BitGrid bits;
  Index* voxels;
  Index voxel_count;
  Index* queues;
  Index queue_capacity;
  int* last_deletion;  ///< The number of the latest pair of passes that deleted a voxel.
};

__device__ bool is_set(const BitGrid& bits, Index position) {
  return (bits.words[word_at(position)] >> bit_at(position) & 1) != 0;
}

class BlockThinner {
 public:
  __device__ BlockThinner(const ThinWork& work, int& queue_size)
      : bits_(work.bits),
        stride_(Index{gridDim.x} * kThreads),
        queue_(work.queues + blockIdx.x * work.queue_capacity),
        queue_size_(queue_size) {
    // Warps are dealt to the blocks in turn, so that all blocks share a thick vessel.
    const Index first = (Index{threadIdx.x / 32} * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32;
    column_ = work.voxels + first;
    for (Index item = first; item < work.voxel_count; item += stride_, ++column_size_) {
      const Index position = work.voxels[item];
      work.voxels[item] =
          position << kParityBits | parities_of(bits_.first_voxel(word_at(position))) | (position & 1);
    }
    if (threadIdx.x == 0) queue_size_ = 0;
    __syncthreads();
  }

  /// Writes `pair` to `last_deletion` if it deletes a voxel.
  __device__ void run_pass(const Peel& peel, int pair, int* last_deletion) {
    queue_open_voxels(peel);
    __syncthreads();
    const int queued = queue_size_;
    for (int item = threadIdx.x; item < queued; item += kThreads) {
      if (judge(bits_, queue_[item] >> kParityBits, peel) != Verdict::chosen) queue_[item] = kDropped;
    }
    // A thread seldom has more than one voxel, and holding it saves a load after each barrier.
    const Index held = static_cast<int>(threadIdx.x) < queued ? queue_[threadIdx.x] : kDropped;
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) queue_size_ = 0;
    for (int subfield = 0; subfield < kSubfields; ++subfield) {
      bool deleted = false;
      for (int item = threadIdx.x; item < queued; item += kThreads) {
        const Index entry = item < kThreads ? held : queue_[item];
        if (entry == kDropped || peel.subfield(static_cast<int>(entry & kParityMask)) != subfield) continue;
        deleted |= delete_if_simple(bits_, entry >> kParityBits);
      }
      if (__syncthreads_or(deleted) != 0 && threadIdx.x == 0) *last_deletion = pair;
      cooperative_groups::this_grid().sync();
    }
  }

 private:
  __device__ void queue_open_voxels(const Peel& peel) {
    constexpr int kBatch = 4;
    const Index step = peel.side * position_step(bits_, peel.axis);
    int kept = 0;
    for (int first = 0; first < column_size_; first += kBatch) {
      Index entries[kBatch];
      bool alive[kBatch];
      bool covered[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) entries[k] = column_[min(first + k, column_size_ - 1) * stride_];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        alive[k] = is_set(bits_, entries[k] >> kParityBits);
        covered[k] = is_set(bits_, (entries[k] >> kParityBits) + step);
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (first + k >= column_size_ || !alive[k]) continue;
        if (kept != first + k) column_[kept * stride_] = entries[k];
        ++kept;
        if (!covered[k]) queue_[atomicAdd(&queue_size_, 1)] = entries[k];
      }
    }
    column_size_ = kept;
  }

  BitGrid bits_;
  Index stride_;
  Index* column_;
  int column_size_ = 0;
  Index* queue_;
  int& queue_size_;
};

__global__ void __launch_bounds__(kThreads, 1) thin_kernel(const ThinWork work, const ThinSchedule schedule) {
  __shared__ int queue_size;
  BlockThinner thinner(work, queue_size);
  int pair = 0;
  schedule.run([&](const Peel& first, const Peel& second) {
    ++pair;
    thinner.run_pass(first, pair, work.last_deletion);
    thinner.run_pass(second, pair, work.last_deletion);
    // The next pair writes only after a barrier.
    return *work.last_deletion == pair;
  });
}

}  // namespace

void thin_cuda(const Context& context, const BitGrid& bits, const ThinSchedule& schedule) {
  const Buffer<Index> voxels = list_bits(CudaLoops{context}, bits, FirstPosition{});
  if (voxels.size() == 0) return;
  const Index blocks =
      std::min<Index>(context.state()->gpu->multiprocessors(), divide_up(voxels.size(), kThreads));
  const Index queue_capacity = divide_up(voxels.size(), blocks * kThreads) * kThreads;
  const Buffer<Index> queues(context, blocks * queue_capacity);
  const Buffer<int> last_deletion(context, 1, Fill::zeros);
  ThinWork work{bits, voxels.data(), voxels.size(), queues.data(), queue_capacity, last_deletion.data()};
  ThinSchedule order = schedule;
  void* arguments[] = {&work, &order};
  check_cuda(cudaLaunchCooperativeKernel(thin_kernel, static_cast<unsigned>(blocks), kThreads, arguments, 0,
                                         stream_of(context)),
             "thin");
}

}  // namespace tubula
