#pragma once

// What a block of the GPU does with a tile. A thread owns a word, and a warp a strip of 32 rows.

#include "tubula/segment/grow/backend.hpp"
#include "tubula/segment/grow/lanes.hpp"

namespace tubula {

inline constexpr int kWarpLanes = 32;

/// Reads a word that other blocks may be adding to.
__device__ inline Word load_fresh(const Word* word) {
  return __ldcg(word);
}

__device__ inline void add_to(Index& total, Index amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), amount);
}

template <class Integer>
__device__ float grey_at(const Integer* voxel) {
  return static_cast<float>(__ldg(voxel));
}
__device__ inline float grey_at(const float* voxel) {
  return scalar::finite_or_zero(__ldg(voxel));
}

/// Calls `body(row, measure)` for `kRows` voxels from `first` on along y. Voxels past the image's edge repeat
/// the last one, or have a smaller gradient than it.
template <int kRows, class T, class Body>
__device__ void measure_column(const FloodJob& job, const T* voxels, const Index3& first, const Body& body) {
  const Index3& size = job.region.size;
  const Index x = min(first.x, size.x - 1);
  const T* top = voxels + (first.z * size.y + first.y) * size.x + x;
  const int last_row = static_cast<int>(min(size.y - 1 - first.y, Index{kRows}));
  const auto row_at = [&](int row) { return top + min(row, last_row) * size.x; };
  if (job.admission.test == Admission::Test::band) {
#pragma unroll 16
    for (int row = 0; row < kRows; ++row) body(row, grey_at(row_at(row)));
    return;
  }
  const int left = x > 0 ? -1 : 0;
  const int right = x + 1 < size.x ? 1 : 0;
  const Index before = first.z > 0 ? -size.x * size.y : 0;
  const Index behind = first.z + 1 < size.z ? size.x * size.y : 0;
  float above = grey_at(first.y > 0 ? top - size.x : top);
  float here = grey_at(top);
#pragma unroll 8
  for (int row = 0; row < kRows; ++row) {
    const T* voxel = row_at(row);
    const float below = grey_at(row_at(row + 1));
    body(row,
         scalar::squared_gradient(grey_at(voxel + right) - grey_at(voxel + left), below - above,
                                  grey_at(voxel + behind) - grey_at(voxel + before), job.per_difference));
    above = here;
    here = below;
  }
}

/// Some rows of the left or the right half of each warp's strip.
template <int kRows>
struct Patch {
  static constexpr int kCount = 2 * kWarpLanes / kRows;
  int number;

  constexpr int half() const { return number % 2; }
  constexpr int first_row() const { return number / 2 * kRows; }
};

using HalfStrip = Patch<kWarpLanes>;
/// Where there are more blocks than tiles, they share a tile's voxels in such patches.
using SmallPatch = Patch<kWarpLanes / 2>;

/// Calls `body(tile, patch)` for this block's share of all tiles' small patches.
template <class Body>
__device__ void for_each_patch(const FloodJob& job, const Body& body) {
  for (int i = static_cast<int>(blockIdx.x); i < job.tiles.count() * SmallPatch::kCount;
       i += static_cast<int>(gridDim.x))
    body(i / SmallPatch::kCount, SmallPatch{i % SmallPatch::kCount});
}

/// One thread's view of a tile. All threads of the block make the same calls.
class TileThread {
 public:
  __device__ TileThread(const FloodJob& job, int tile)
      : job_(job),
        within_(job.tiles.within_tile(static_cast<int>(threadIdx.x))),
        place_(job.tiles.first_place(tile) + within_.as<Index>()),
        word_(place_.z * job.region.slice_words + place_.y * job.region.row_words + place_.x),
        inside_(job.tiles.holds(place_)) {}

  /// The largest squared gradient in the thread's column of a patch.
  template <int kRows, class T>
  __device__ float steepest(const T* voxels, const Patch<kRows>& patch) const {
    float steepest = 0;
    if (is_inside(patch)) {
      measure_column<kRows>(job_, voxels, column(patch),
                            [&](int, float measure) { steepest = fmaxf(steepest, measure); });
    }
    return steepest;
  }

  /// The voxels of the thread's word that may join. Those outside the patch may be left out.
  template <int kRows, class T>
  __device__ Word test(const T* voxels, const Passing& passing, const Patch<kRows>& patch) const {
    if (job_.admission.test == Admission::Test::bits) return inside_ ? job_.admission.bits.words[word_] : 0;
    if (!is_inside(patch)) return 0;
    unsigned rows = 0;
    measure_column<kRows>(job_, voxels, column(patch),
                          [&](int row, float measure) { rows |= (passing.holds(measure) ? 1U : 0U) << row; });
    if (column(patch).x >= job_.region.size.x) rows = 0;
    const Word admitted = Word{transposed(rows << patch.first_row())} << patch.half() * kWarpLanes;
    return inside_ ? admitted & within_reach(job_.admission.reach, place_) : 0;
  }

  template <class T>
  __device__ Word test(const T* voxels, const Passing& passing) const {
    Word admitted = 0;
#pragma unroll 1
    for (int half = 0; half < HalfStrip::kCount; ++half) admitted |= test(voxels, passing, HalfStrip{half});
    return admitted;
  }

  /// Fills the tile, adds the voxels that it gains to `total`, and returns a bit for each side to wake. The
  /// lanes of a warp return the same.
  __device__ unsigned visit(Word admitted, Index& total) const {
    Word touched[kSides];
    const Word before = inside_ ? load_fresh(job_.region.words + word_) : 0;
    Word around = 0;
#pragma unroll
    for (int side = 0; side < kSides; ++side) {
      const Word* beyond = job_.region.words + word_ + word_step(job_.region, side);
      touched[side] = inside_ ? touched_from(side, load_fresh(beyond)) : 0;
      around |= touched[side];
    }
    const Word gained = converge(before, around, admitted | before) & ~before;
    if (gained != 0) job_.region.words[word_] = before | gained;
    unsigned summary = 0;
#pragma unroll
    for (int side = 0; side < kSides; ++side) {
      const bool wakes = job_.tiles.on_face(within_, side) && (gained & facing(side) & ~touched[side]) != 0;
      summary |= (__any_sync(kWholeWarp, wakes) != 0 ? 1U : 0U) << side;
    }
    int count = count_bits(gained);
    for (int distance = 1; distance < kWarpLanes; distance *= 2)
      count += __shfl_xor_sync(kWholeWarp, count, distance);
    if (lane() == 0 && count != 0) add_to(total, count);
    return summary;
  }

  __device__ static int lane() {
    return static_cast<int>(threadIdx.x) % kWarpLanes;
  }

 private:
  static constexpr int kScanSteps = 5;

  template <int kRows>
  __device__ bool is_inside(const Patch<kRows>& patch) const {
    return job_.tiles.holds({place_.x, column(patch).y, place_.z});
  }

  /// To read voxels, the lanes lie side by side along x.
  template <int kRows>
  __device__ Index3 column(const Patch<kRows>& patch) const {
    return {place_.x * kWordBits + patch.half() * kWarpLanes + lane(), place_.y - lane() + patch.first_row(),
            place_.z};
  }

  /// Bit j of lane i becomes bit i of lane j, by swapping ever smaller blocks.
  __device__ static unsigned transposed(unsigned bits) {
    unsigned low = 0xFFFFU;
#pragma unroll
    for (int width = kWarpLanes / 2; width > 0; width /= 2, low ^= low << width) {
      const unsigned other = __shfl_xor_sync(kWholeWarp, bits, width);
      bits = (lane() & width) == 0 ? (bits & low) | (other & low) << width
                                   : (bits & ~low) | (other & ~low) >> width;
    }
    return bits;
  }

  /// Each step fills whole stretches along x by a carry, then along y by a scan over the warp, and passes the
  /// result to the other warps through shared memory.
  __device__ Word converge(Word bits, Word around, Word allowed) const {
    __shared__ Word shared[2][kTileWords];
    // Where the 1, 2, 4, 8 and 16 rows that end in this one are all allowed, from above and from below.
    Word from_above[kScanSteps] = {allowed};
    Word from_below[kScanSteps] = {allowed};
#pragma unroll
    for (int step = 1; step < kScanSteps; ++step) {
      const int distance = 1 << (step - 1);
      from_above[step] = from_above[step - 1] & __shfl_up_sync(kWholeWarp, from_above[step - 1], distance);
      from_below[step] = from_below[step - 1] & __shfl_down_sync(kWholeWarp, from_below[step - 1], distance);
    }
    for (int turn = 0;; turn ^= 1) {
      const Word joining = (around | bits << 1 | bits >> 1) & allowed & ~bits;
      if (__any_sync(kWholeWarp, joining != 0) != 0) {
        Word down = fill_stretches(bits | joining, allowed);
        Word up = down;
#pragma unroll
        for (int step = 0; step < kScanSteps; ++step) {
          down |= from_above[step] & __shfl_up_sync(kWholeWarp, down, 1 << step);
          up |= from_below[step] & __shfl_down_sync(kWholeWarp, up, 1 << step);
        }
        bits = down | up;
      }
      shared[turn][threadIdx.x] = bits;
      if (__syncthreads_or(joining != 0) == 0) return bits;
      around = 0;
#pragma unroll
      for (int side = 0; side < kSides; ++side) {
        if (!job_.tiles.on_face(within_, side))
          around |=
              touched_from(side, shared[turn][static_cast<int>(threadIdx.x) + job_.tiles.slot_step(side)]);
      }
    }
  }

  const FloodJob& job_;
  Vector3<int> within_;
  Index3 place_;
  Index word_;
  bool inside_;
};

/// Raises `steepest` to the largest squared gradient of the image, with all blocks of the launch.
template <class T>
__device__ void find_steepest(const FloodJob& job, const T* voxels, float& steepest) {
  float own = 0;
  const auto blocks = static_cast<int>(gridDim.x);
  if (blocks > job.tiles.count()) {
    for_each_patch(job, [&](int tile, const SmallPatch& patch) {
      own = fmaxf(own, TileThread(job, tile).steepest(voxels, patch));
    });
  } else {
    for (int tile = static_cast<int>(blockIdx.x); tile < job.tiles.count(); tile += blocks) {
      const TileThread thread(job, tile);
#pragma unroll 1
      for (int half = 0; half < HalfStrip::kCount; ++half)
        own = fmaxf(own, thread.steepest(voxels, HalfStrip{half}));
    }
  }
  for (int distance = 1; distance < kWarpLanes; distance *= 2)
    own = fmaxf(own, __shfl_xor_sync(kWholeWarp, own, distance));
  // Floats that are not negative order as their bits do.
  if (TileThread::lane() == 0) atomicMax(reinterpret_cast<int*>(&steepest), __float_as_int(own));
}

/// Tests the seeds and sets those that start a region, with all threads of the launch. `wake(tile)` is told
/// where to go on.
template <class T, class Wake>
__device__ void plant_seeds(const FloodJob& job, const T* voxels, const Passing& passing, FloodTally& tally,
                            const Wake& wake) {
  const Index3& size = job.region.size;
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < job.seed_count;
       i += Index{gridDim.x} * blockDim.x) {
    const Index3 voxel = i == 0 ? job.first_seed : job.seeds[i].voxel;
    FloodSeed seed{voxel};
    Word* word = job.region.row(voxel.y, voxel.z) + voxel.x / kWordBits;
    const Word bit = Word{1} << voxel.x % kWordBits;
    if (job.admission.test == Admission::Test::bits) {
      seed.passes = (job.admission.bits.words[word - job.region.words] & bit) != 0;
    } else {
      seed.value = grey_at(voxels + (voxel.z * size.y + voxel.y) * size.x + voxel.x);
      measure_column<1>(job, voxels, voxel, [&](int, float measure) { seed.measure = measure; });
      seed.passes = passing.holds(seed.measure);
    }
    job.seeds[i] = seed;
    if (!seed.passes) atomicAdd(&tally.failed_seeds, 1);
    if (!seed.passes && job.admission.test != Admission::Test::gradient) continue;
    if ((atomicOr(reinterpret_cast<unsigned long long*>(word), bit) & bit) == 0) add_to(tally.voxels, 1);
    job.tiles.wake_around(voxel, wake);
  }
}

}  // namespace tubula
