// One cooperative launch does all passes. Each thread owns a column of the list of set voxels and drops the
// deleted ones from it. A block gathers the voxels that a pass can reach in a queue, so that its warps are
// full for the tests.

#include <cooperative_groups.h>

#include <algorithm>

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/compute/cuda/launch.cuh"

namespace tubula {
namespace {

constexpr int kThinningThreads = 1024;

struct ThinWork {
  BitGrid bits;
  ThinVoxel* voxels;
  Index voxel_count;
  ThinVoxel* queues;
  Index queue_capacity;
  int* last_busy_pair;  ///< The latest pair of passes that deleted a voxel or found one out of reach.
};

__device__ bool is_set(const BitGrid& bits, Index position) {
  return (bits.words[word_at(position)] >> bit_at(position) & 1) != 0;
}

class BlockThinner {
 public:
  __device__ BlockThinner(const ThinWork& work, int& queue_size)
      : bits_(work.bits),
        stride_(Index{gridDim.x} * kThinningThreads),
        queue_(work.queues + blockIdx.x * work.queue_capacity),
        queue_size_(queue_size) {
    // Warps are dealt to the blocks in turn, so that all blocks share a thick vessel.
    const Index first = (Index{threadIdx.x / 32} * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32;
    column_ = work.voxels + first;
    column_size_ = static_cast<int>(divide_up(work.voxel_count - first, stride_));
    if (threadIdx.x == 0) queue_size_ = 0;
    __syncthreads();
  }

  __device__ void run_pass(const Peel& peel, int pair, int* last_busy_pair) {
    bool busy = queue_open_voxels(peel);
    __syncthreads();
    const int queued = queue_size_;
    // A depth of 0, which no set voxel has, marks an entry that was not chosen.
    for (int item = threadIdx.x; item < queued; item += kThinningThreads) {
      ThinVoxel voxel = queue_[item];
      const PointClass verdict = classify(bits_, voxel.position(), peel);
      if (verdict == PointClass::chosen) continue;
      voxel.is_tip = 1;
      queue_[item] = verdict == PointClass::chosen_tip ? voxel : ThinVoxel{};
    }
    // A thread seldom has more than one voxel, and holding it saves a load after each barrier.
    const ThinVoxel held = static_cast<int>(threadIdx.x) < queued ? queue_[threadIdx.x] : ThinVoxel{};
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) queue_size_ = 0;
    for (int subfield = 0; subfield < kSubfields; ++subfield) {
      for (int item = threadIdx.x; item < queued; item += kThinningThreads) {
        const ThinVoxel voxel = item < kThinningThreads ? held : queue_[item];
        if (voxel.depth != 0 && peel.subfield(voxel.parities) == subfield) busy |= try_delete(bits_, voxel);
      }
      if (subfield == kSubfields - 1 && __syncthreads_or(busy) != 0 && threadIdx.x == 0)
        *last_busy_pair = pair;
      cooperative_groups::this_grid().sync();
    }
  }

 private:
  /// Says whether an open voxel was out of reach.
  __device__ bool queue_open_voxels(const Peel& peel) {
    constexpr int kBatch = 4;
    const Index step = peel.side * position_step(bits_, peel.axis);
    bool waiting = false;
    int kept = 0;
    for (int first = 0; first < column_size_; first += kBatch) {
      ThinVoxel voxels[kBatch];
      bool alive[kBatch];
      bool covered[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) voxels[k] = column_[min(first + k, column_size_ - 1) * stride_];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        alive[k] = is_set(bits_, voxels[k].position());
        covered[k] = is_set(bits_, voxels[k].position() + step);
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (first + k >= column_size_ || !alive[k]) continue;
        if (kept != first + k) column_[kept * stride_] = voxels[k];
        ++kept;
        if (covered[k]) continue;
        if (voxels[k].within_reach(peel)) {
          queue_[atomicAdd(&queue_size_, 1)] = voxels[k];
        } else {
          waiting = true;
        }
      }
    }
    column_size_ = kept;
    return waiting;
  }

  BitGrid bits_;
  Index stride_;
  ThinVoxel* column_;
  int column_size_ = 0;
  ThinVoxel* queue_;
  int& queue_size_;
};

__global__ void __launch_bounds__(kThinningThreads, 1)
    thin_kernel(const ThinWork work, const ThinSchedule schedule) {
  __shared__ int queue_size;
  BlockThinner thinner(work, queue_size);
  int pair = 0;
  schedule.run([&](const Peel& first, const Peel& second) {
    ++pair;
    thinner.run_pass(first, pair, work.last_busy_pair);
    thinner.run_pass(second, pair, work.last_busy_pair);
    // The next pair writes only after a barrier.
    return *work.last_busy_pair == pair;
  });
}

}  // namespace

void thin_cuda(const Context& context, const BitGrid& bits, const Buffer<ThinVoxel>& voxels,
               const ThinSchedule& schedule) {
  if (voxels.size() == 0) return;
  const Index blocks =
      std::min<Index>(context.state()->gpu->multiprocessors(), divide_up(voxels.size(), kThinningThreads));
  const Index queue_capacity = divide_up(voxels.size(), blocks * kThinningThreads) * kThinningThreads;
  const Buffer<ThinVoxel> queues(context, blocks * queue_capacity);
  const Buffer<int> last_busy_pair(context, 1, Fill::zeros);
  ThinWork work{bits, voxels.data(), voxels.size(), queues.data(), queue_capacity, last_busy_pair.data()};
  ThinSchedule order = schedule;
  void* arguments[] = {&work, &order};
  check_cuda(cudaLaunchCooperativeKernel(thin_kernel, static_cast<unsigned>(blocks), kThinningThreads,
                                         arguments, 0, stream_of(context)),
             "thin");
}

}  // namespace tubula
