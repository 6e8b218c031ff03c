#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/regions/distance_backend.hpp"

namespace tubula {
namespace {

// A line is read this many voxels at a time, so that the loads overlap.
constexpr int kBatch = 16;
// Sharing a stack between this many lines keeps the stacks at 3 bytes a voxel.
constexpr Index kLinesPerThread = 4;

struct Line {
  NumberedGrid mask;
  Index first_word;
  int bit;
  float* distances;

  /// Of a set voxel.
  __device__ float& distance(const DistancePass& pass, int place) const {
    return distances[mask.number_at(first_word + place * pass.word_step, bit)];
  }

  /// Bit k says whether the voxel at `first + k` is set.
  template <int Count>
  __device__ unsigned set_voxels(const DistancePass& pass, int first) const {
    // Reading only the half of a word that holds the bit saves registers.
    const auto* half =
        reinterpret_cast<const unsigned*>(mask.bits.words + first_word + first * pass.word_step) + bit / 32;
    unsigned set = 0;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (first + k < pass.length) set |= (__ldg(half + 2 * k * pass.word_step) >> bit % 32 & 1) << k;
    }
    return set;
  }
};

/// Unset voxels matter only beside set ones. The threads of a warp take neighbouring lines and stay in step.
__device__ void sweep_line(const DistancePass& pass, const Line& line, LowerEnvelope envelope) {
  int first_batch = pass.length;
  int last_batch = -1;
  for (int first = 0; first < pass.length; first += kBatch) {
    const unsigned around = line.set_voxels<kBatch + 2>(pass, first - 1);
    if (around == 0) continue;
    first_batch = min(first_batch, first);
    last_batch = first;
    float heights[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      heights[k] = (around >> k & 2) != 0 ? line.distance(pass, first + k) : 0.0F;
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      if ((around >> k & 7) != 0 && first + k < pass.length) envelope.add(pass, first + k, heights[k]);
    }
  }
  for (int first = last_batch; first >= first_batch; first -= kBatch) {
    const unsigned set = line.set_voxels<kBatch>(pass, first);
    for (int k = kBatch - 1; set != 0 && k >= 0; --k) {
      if ((set >> k & 1) != 0) line.distance(pass, first + k) = envelope.distance_at(pass, first + k);
    }
  }
}

}  // namespace

void distance_pass_cuda(const Context& context, const NumberedGrid& mask, const DistancePass& pass,
                        float* distances) {
  const Index width = mask.bits.size.x;
  const Index lines = width * pass.sheets;
  const Index threads = divide_up(lines, kLinesPerThread);
  const Buffer<Parabola> stacks(context, threads * pass.length);
  Parabola* stack = stacks.data();
  const auto sweep_lines = [=] __device__(Index thread) {
    for (Index item = thread; item < lines; item += threads) {
      const Index x = item % width;
      const Line line{mask, item / width * pass.sheet_word_step + x / kWordBits,
                      static_cast<int>(x % kWordBits), distances};
      sweep_line(pass, line, {stack + thread, threads});
    }
  };
  launch_for_each(context, "distance along lines", threads, sweep_lines, 64);
}

}  // namespace tubula
