// All three axes in one pass over memory. A task takes a band of rows through a run of slices: it smooths
// each slice's rows along y and x into a ring that stays in the cache, and sums the ring along z.

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/compute/simd/denormals.hpp"
#include "tubula/filters/smooth/gaussian_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/smooth/gaussian_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

constexpr Index kCacheLine = 16;

/// One output as a weighted sum of rows.
class RowSum {
 public:
  /// Takes the taps of output `centre` along an axis. Those past the border become weight on rows inside it.
  template <class RowAt>
  void aim(const SeparableKernel& kernel, int axis, Index centre, Index size, const RowAt& row_at) {
    const Index radius = kernel.radius(axis);
    const Index first = std::max<Index>(centre - radius, 0);
    const Index count = std::min(centre + radius + 1, size) - first;
    folded_.assign(count, 0.0);
    for (Index k = -radius; k <= radius; ++k) {
      const SampleSource from = sample_source(centre + k, size, kernel.border);
      const double weight = kernel.weights[axis][std::abs(k)];
      folded_[from.edge - first] += 2 * weight;
      folded_[from.mirror - first] -= weight;
    }
    // From the outside inward, so that the sum stays small, and its rounding fine, for as long as it can.
    rows_.resize(count);
    weights_.resize(count);
    for (Index k = 0, low = first, high = first + count - 1; k < count; ++k) {
      const Index row = centre - low > high - centre ? low++ : high--;
      rows_[k] = row_at(row);
      weights_[k] = static_cast<float>(folded_[row - first]);
    }
  }

  /// Sums `count` values that start `offset` into each row.
  void write(Index offset, Index count, float* target) const {
    if (count >= 8 * kLanes) return write_blocks<8>(offset, count, target);
    if (count >= 2 * kLanes) return write_blocks<2>(offset, count, target);
    for (Index x = 0; x < count; x += kLanes) {
      Lane sum = Splat(0);
      for (std::size_t k = 0; k < rows_.size(); ++k)
        sum = MulAdd(Splat(weights_[k]), load(rows_[k] + offset + x, count - x), sum);
      store(sum, target + x, count - x);
    }
  }

  /// The same past the caches, which saves reading the target first.
  void stream(Index count, float* target) const {
    constexpr Index kBlock = 8 * kLanes;
    const auto misalignment =
        static_cast<Index>(reinterpret_cast<std::uintptr_t>(target) / sizeof(float) % kCacheLine);
    const Index head = std::min((kCacheLine - misalignment) % kCacheLine, count);
    const Index body = (count - head) / kBlock * kBlock;
    write(0, head, target);
    write_blocks<8, true>(head, body, target + head);
    write(head + body, count - head - body, target + head + body);
  }

 private:
  // Several sums at once hide the latency of each. The last block overlaps the one before it.
  template <int kVectors, bool kStreams = false>
  void write_blocks(Index offset, Index count, float* target) const {
    constexpr Index kBlock = kVectors * kLanes;
    for (Index next = 0; next < count; next += kBlock) {
      const Index x = std::min(next, count - kBlock);
      Lane sums[kVectors];
      for (Lane& sum : sums) sum = Splat(0);
      for (std::size_t k = 0; k < rows_.size(); ++k) {
        const Lane weight = Splat(weights_[k]);
        const float* values = rows_[k] + offset + x;
        for (int v = 0; v < kVectors; ++v) sums[v] = MulAdd(weight, load(values + v * kLanes), sums[v]);
      }
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (kStreams) {
          hn::Stream(sums[v], LaneTag(), target + x + v * kLanes);
        } else {
          store(sums[v], target + x + v * kLanes);
        }
      }
    }
  }

  std::vector<const float*> rows_;
  std::vector<float> weights_;
  std::vector<double> folded_;
};

/// Smooths whole rows from `begin` up to `end` in y and z.
void smooth_block(const Context& context, const SeparableKernel& kernel, Grid<const float> source,
                  Grid<float> target, Index3 begin, Index3 end) {
  // An image of this many voxels has left the caches before it is read again.
  constexpr Index kUncached = Index{1} << 24;
  const Index3 size = source.size;
  const Index3 radius{kernel.radius(0), kernel.radius(1), kernel.radius(2)};
  const Index band_size = (end.y - begin.y) * size.x;
  // An odd number of cache lines keeps the slots from competing for the same cache sets.
  const Index slot_size = (divide_up(band_size, kCacheLine) | 1) * kCacheLine;
  const Index slots = radius.z == 0 ? 0 : std::min(2 * radius.z + 1, size.z);
  const Index margin = divide_up(radius.x, kCacheLine) * kCacheLine;
  const Buffer<float> scratch(context, slots * slot_size + size.x + 2 * margin);
  float* line = scratch.data() + slots * slot_size + margin;
  const auto band_of = [&](Index z) {
    return slots == 0 ? target.row(begin.y, z) : scratch.data() + z % slots * slot_size;
  };

  RowSum along_x;
  along_x.aim(kernel, 0, radius.x, 2 * radius.x + 1, [&](Index k) { return line + k - radius.x; });
  std::vector<RowSum> along_y(end.y - begin.y);
  for (Index y = begin.y; y < end.y; ++y)
    along_y[y - begin.y].aim(kernel, 1, y, size.y, [&](Index k) { return source.row(k, 0); });
  RowSum along_z;

  const Index top = std::max<Index>(begin.y - radius.y, 0);
  const Index share = (std::min(end.y + radius.y, size.y) - top) * size.x / (end.y - begin.y);
  Index ready = std::max<Index>(begin.z - radius.z, 0);
  for (Index z = begin.z; z < end.z; ++z) {
    for (; ready < std::min(z + radius.z + 1, size.z); ++ready) {
      float* row = band_of(ready);
      // The hardware does not prefetch across rows, so each row fetches its share of the next slice.
      const float* ahead = source.row(top, std::min(ready + 1, size.z - 1));
      for (const RowSum& rows : along_y) {
        for (Index i = 0; i < share; i += kCacheLine) __builtin_prefetch(ahead + i, 0, 2);
        ahead += share;
        rows.write(source.offset(0, 0, ready), size.x, line);
        for (Index k = 1; k <= radius.x; ++k) {
          line[-k] = extended_sample(line, 1, -k, size.x, kernel.border);
          line[size.x - 1 + k] = extended_sample(line, 1, size.x - 1 + k, size.x, kernel.border);
        }
        along_x.write(0, size.x, row);
        row += size.x;
      }
    }
    if (slots == 0) continue;
    along_z.aim(kernel, 2, z, size.z, band_of);
    if (target.count() >= kUncached) {
      along_z.stream(band_size, target.row(begin.y, z));
    } else {
      along_z.write(0, band_size, target.row(begin.y, z));
    }
  }
  hwy::FlushStream();
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(smooth_block);

namespace {

// A band has as many rows as keep its ring in the cache.
constexpr Index kRingValues = Index{1} << 16;
constexpr Index kFewestRows = 4;
constexpr Index kMostRows = 16;

}  // namespace

std::size_t smoothing_scratch_cpu(const Context& context, const Index3& size, const Index3& radius) {
  constexpr Index kPadding = 32;
  const Index slots = radius.z == 0 ? 0 : std::min(2 * radius.z + 1, size.z);
  const Index ring = std::clamp(kRingValues, kFewestRows * slots * size.x, kMostRows * slots * size.x);
  const Index values = ring + (slots + 1) * kPadding + size.x + 2 * radius.x;
  return sizeof(float) * values * std::min(context.threads(), available_cores());
}

void smooth_cpu(const Context& context, const SeparableKernel& kernel, const PassRunner& run) {
  run([&](Grid<const float> source, Grid<float> target) {
    const Index3 size = source.size;
    const Index window = 2 * kernel.radius(2) + 1;
    const Index rows = std::clamp<Index>(kRingValues / (window * size.x), kFewestRows, kMostRows);
    const Index bands = divide_up(size.y, rows);
    // Each cut along z repeats a window of work, so there are only as many as keep the threads busy. No sum
    // depends on where the cuts fall.
    const Index runs =
        std::min(divide_up(4 * Index{context.threads()}, bands), divide_up(size.z, 3 * window));
    const Index slices = divide_up(size.z, runs);
    parallel_for(context, bands * divide_up(size.z, slices), 1, [&](Index task, Index) {
      const Index3 begin{0, task % bands * rows, task / bands * slices};
      const Index3 end{size.x, std::min(begin.y + rows, size.y), std::min(begin.z + slices, size.z)};
      const FlushDenormals flush;
      HWY_DYNAMIC_DISPATCH(smooth_block)(context, kernel, source, target, begin, end);
    });
  });
}

}  // namespace tubula
#endif
