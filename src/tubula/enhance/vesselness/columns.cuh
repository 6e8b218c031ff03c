#pragma once

// A thread takes a few neighbouring rows at one x up through the slices, and keeps the slices of their
// neighbourhoods in registers.

#include <algorithm>
#include <climits>

#include "tubula/compute/cuda/registers.cuh"
#include "tubula/core/option_names.hpp"
#include "tubula/enhance/vesselness/lanes.hpp"

namespace tubula::scalar {

inline constexpr int kColumnRows = 4;
inline constexpr int kColumnSlices = 24;
inline constexpr int kResidentColumnBlocks = 4;
inline constexpr int kColumnWarps = 4;
inline constexpr int kColumnThreads = kWarp * kColumnWarps;

/// A voxel on the image's edge takes the Hessian of the nearest one off it, where the axis has one.
constexpr Index inset_of(Index size) {
  return size >= 3 ? 1 : 0;
}

constexpr Index nearest_inset(Index i, Index size) {
  return std::clamp(i, inset_of(size), size - 1 - inset_of(size));
}

/// How blocks cover the image, less its inset rows and slices. Offsets within a column fit 32 bits.
struct ColumnLayout {
  int slices;
  unsigned across;
  unsigned down;
  unsigned deep;

  explicit ColumnLayout(const Index3& size)
      : slices(static_cast<int>(std::clamp<Index>(INT_MAX / (size.x * size.y), 1, kColumnSlices))),
        across(divide_up(size.x, kWarp)),
        down(divide_up(size.y - 2 * inset_of(size.y), kColumnWarps * kColumnRows)),
        deep(divide_up(size.z - 2 * inset_of(size.z), slices)) {
    if (size.x * std::min<Index>(size.y, kColumnRows + 2) > UINT_MAX)
      throw Error(ErrorKind::resource, spell_options("the image is too wide for the GPU; use <device=cpu>"));
  }

  LaunchShape shape() const { return {across * down * deep, {kWarp, kColumnWarps}}; }
};

/// The voxels of one thread. Past the image's edge it repeats the last ones, so that warps stay whole.
struct Column {
  Index3 start;
  int rows;  ///< That are inside the image.
  int steps;
  Index row_before;
  /// From that row to each of the column's, and to the one after them.
  unsigned row_offsets[kColumnRows + 2];

  __device__ Column(const Index3& size, const ColumnLayout& layout) {
    const Index x = Index{blockIdx.x % layout.across} * kWarp + threadIdx.x;
    const Index y =
        (Index{blockIdx.x / layout.across % layout.down} * kColumnWarps + threadIdx.y) * kColumnRows +
        inset_of(size.y);
    const Index z = Index{blockIdx.x / layout.across / layout.down} * layout.slices + inset_of(size.z);
    start = {min(x, size.x - 1), min(y, size.y - 1), z};
    rows = x < size.x ? static_cast<int>(min(size.y - inset_of(size.y) - y, Index{kColumnRows})) : 0;
    steps = static_cast<int>(min(size.z - inset_of(size.z) - z, Index{layout.slices}));
    row_before = start.y - inset_of(size.y);
#pragma unroll
    for (int k = 0; k < kColumnRows + 2; ++k) {
      row_offsets[k] =
          k == 0 ? 0 : static_cast<unsigned>((min(start.y + k - 1, size.y - 1) - row_before) * size.x);
      asm("" : "+r"(row_offsets[k]));  // Or the compiler makes it anew, in 64 bits, at each use.
    }
  }

  /// The x of the warp's first thread.
  __device__ Index left() const {
    return start.x & ~Index{kWarp - 1};
  }
};

/// Asks the cache for what a warp will read a few slices ahead: its part of the image, and its voxels of
/// `kOthers` volumes, which may be null. Loads alone leave too little in flight to cover the memory's
/// latency.
template <std::size_t kOthers>
class Prefetcher {
 public:
  __device__ Prefetcher(const Grid<const float>& image, const std::array<const float*, kOthers>& others,
                        const Column& column) {
    const auto offset_of = [&](int sector, int row, int slices) {
      return image.offset(std::clamp<Index>(column.left() + kSectorValues * sector, 0, image.size.x - 1),
                          std::clamp<Index>(column.start.y + row, 0, image.size.y - 1),
                          column.start.z + slices);
    };
    // A lane serves one sector in each request. Spare lanes repeat one of the image's.
#pragma unroll
    for (int k = 0; k < kRequests; ++k) {
      const int item = k * kWarp + static_cast<int>(threadIdx.x);
      const int in_image = std::min(item, kImageSectors - 1);
      next_[k] = image.data +
                 offset_of(in_image % (kRowSectors + 2) - 1, in_image / (kRowSectors + 2) - 1, kLead + 1);
      int in_other = item - kImageSectors;
      for (const float* other : others) {
        if (other != nullptr && in_other >= 0 && in_other < kOwnSectors)
          next_[k] = other + offset_of(in_other % kRowSectors, in_other / kRowSectors, kLead);
        in_other -= kOwnSectors;
      }
    }
  }

  __device__ __forceinline__ void request(int steps_left, Index area) {
#pragma unroll
    for (const float*& next : next_) {
      if (steps_left > kLead) asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(next)));
      next += area;
    }
  }

 private:
  static constexpr int kLead = 2;
  static constexpr int kSectorValues = 8;
  static constexpr int kRowSectors = kWarp / kSectorValues;
  static constexpr int kOwnSectors = kRowSectors * kColumnRows;
  static constexpr int kImageSectors = (kRowSectors + 2) * (kColumnRows + 2);
  static constexpr int kRequests = divide_up(kImageSectors + kOthers * kOwnSectors, kWarp);

  const float* next_[kRequests];
};

/// Calls `visit(hessian_in, value_in)` for each slice of a column, with functions of the row. It will read
/// `also_read` too. `kWideRows` promises three voxels to a row, which makes the offsets along it constants.
template <class H, bool kWideRows, std::size_t kOthers, class Visit>
__device__ __forceinline__ void walk_column(const Grid<const float>& image, const HessianFactors& factors,
                                            const Column& column,
                                            const std::array<const float*, kOthers>& also_read,
                                            const Visit& visit) {
  // Along an axis without an inset the factors are zero, and a stride of zero keeps the loads inside.
  const Index3 size = image.size;
  const Index area = size.x * size.y;
  const Index beside = kWideRows ? 1 : inset_of(size.x);
  const Index above = inset_of(size.z) * area;
  const float* corner =
      &image(nearest_inset(column.start.x, size.x), column.row_before, column.start.z - inset_of(size.z));
  using Slice = float[kColumnRows + 2][3];
  const auto load_slice = [&](Slice& slice) {
    asm("" : "+l"(corner));  // Keeps one pointer for all rows.
#pragma unroll
    for (int k = 0; k < 3 * (kColumnRows + 2); ++k)
      slice[k / 3][k % 3] = __ldg(corner + column.row_offsets[k / 3] + (k % 3 - 1) * beside);
    corner += above;
  };
  Slice first, second, third;
  load_slice(first);
  load_slice(second);
  Prefetcher<kOthers> prefetcher(image, also_read, column);
  int step = 0;
  // The slices take turns in their roles, which spares moving them.
  const auto advance = [&](const Slice& before, const Slice& own, Slice& after) {
    prefetcher.request(column.steps - step, area);
    load_slice(after);
    const auto hessian_in = [&](int row) {
      const auto at = [&](int dx, int dy, int dz) {
        return (dz < 0 ? before : dz > 0 ? after : own)[row + dy + 1][dx + 1];
      };
      return hessian_of<H>(at, factors);
    };
    visit(hessian_in, [&](int row) { return own[row + 1][1]; });
    return kIsVolume<H> && ++step < column.steps;
  };
  while (advance(first, second, third) && advance(second, third, first) && advance(third, first, second)) {
  }
}

/// The bit patterns of floats that are not negative rank as they do, with NaN on top.
__device__ inline void raise_to(unsigned* largest, unsigned bits) {
  for (int step = kWarp / 2; step > 0; step /= 2) bits = max(bits, __shfl_xor_sync(~0U, bits, step));
  if (threadIdx.x == 0 && bits > __ldcg(largest)) atomicMax(largest, bits);
}

template <class To, class From>
__device__ __forceinline__ To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

/// A voxel whose response may exceed its best so far.
template <class H>
struct alignas(16) Candidate {
  H hessian;
  float best;
  unsigned place;  ///< From the first voxel of the row before the warp's column.
};

/// Calls `settle(hessian, best, voxel)` for the voxels that may improve on their `response`. If `blank`, the
/// responses count as 0, and `clear(voxel)` comes first.
// Few voxels may improve, but nearly every warp has one. So a warp stacks them up, and finds eigenvalues only
// when it has one for each thread.
template <class H, VesselnessMethod kMethod, bool kWideRows, class Clear, class Settle>
__device__ __forceinline__ void settle_candidates(const ScaleView& view, const HessianFactors& factors,
                                                  const ColumnLayout& layout, const float* response,
                                                  bool blank, const Clear& clear, const Settle& settle) {
  // Each half of a candidate has an array of its own, which spares bank conflicts.
  constexpr int kCapacity = (kColumnRows + 1) * kWarp;
  using Halves = std::array<float4, 2>;
  __shared__ float4 stacks[kColumnWarps][2 * kCapacity];
  float4* const bottom = held_in_register(stacks[threadIdx.y]);
  const unsigned lane = threadIdx.x;
  const unsigned lanes_before = held_in_register((1U << lane) - 1);
  const Column column(view.smoothed.size, layout);
  const Index origin = view.smoothed.offset(column.left(), column.row_before, column.start.z);
  const auto area = static_cast<unsigned>(view.smoothed.size.x * view.smoothed.size.y);
  const auto settle_at = [&](int index) {
    const auto candidate = bits_as<Candidate<H>>(Halves{bottom[index], bottom[kCapacity + index]});
    settle(candidate.hessian, candidate.best, origin + candidate.place);
  };

  auto place = static_cast<unsigned>(column.start.x % kWarp);
  const float* responses = response + origin + place;
  int count = 0;
  const auto settle_whole_warps = [&] {
    __syncwarp();
#pragma unroll 1
    while (count >= kWarp) {
      count -= kWarp;
      settle_at(count + lane);
    }
    __syncwarp();
  };
  walk_column<H, kWideRows>(
      view.smoothed, factors, column, std::array{blank ? nullptr : response},
      [&](const auto& hessian_in, const auto& value_in) {
        asm("" : "+l"(responses));  // As `corner`.
        __builtin_assume(__isGlobal(responses));
        float best[kColumnRows];
#pragma unroll
        for (int row = 0; row < kColumnRows; ++row)
          best[row] = blank ? 0 : responses[column.row_offsets[row + 1]];
        if (blank) {
#pragma unroll
          for (int row = 0; row < kColumnRows; ++row) {
            if (row < column.rows) clear(origin + (place + column.row_offsets[row + 1]));
          }
        }
        // This fills the wait for the loads.
        settle_whole_warps();
#pragma unroll
        for (int row = 0; row < kColumnRows; ++row) {
          const H h = hessian_in(row);
          const bool inside = row < column.rows;
          const bool chosen =
              may_exceed(kMethod, h, value_in(row), best[row], view.rounding, view.contrast) & inside;
          const unsigned votes = __ballot_sync(kWholeWarp, chosen);
          const auto halves =
              bits_as<Halves>(Candidate<H>{h, best[row], place + column.row_offsets[row + 1]});
          float4* slot = bottom + count + __popc(votes & lanes_before);
          if (chosen) slot[0] = halves[0];
          if (chosen) slot[kCapacity] = halves[1];
          count += __popc(votes);
        }
        place += area;
        responses += area;
      });
  settle_whole_warps();
  if (static_cast<int>(lane) < count) settle_at(lane);
}

}  // namespace tubula::scalar
