// Pictures, and kernels too wide for one pass: y and x together, then z. Kernels are unrolled for a few
// radii, with zero weights filling the gap; wider ones loop over their taps, in a pass per axis.

#include <algorithm>

#include "tubula/compute/memory.hpp"
#include "tubula/filters/smooth/gaussian_cuda.cuh"

namespace tubula {
namespace {

constexpr int kRun = 32;  // Outputs that a thread makes along y or z.
constexpr int kTileWidth = 4 * kWarp;
constexpr int kDepthThreads = 128;

constexpr unsigned tile_threads(int radius) {
  return kTileWidth + divide_up(2 * radius, kWarp) * kWarp;
}

/// Calls `emit(k, value)` with outputs `first + k` of a line. All loads are in flight before the first sum.
template <int kRadius, class Emit>
__device__ __forceinline__ void smooth_run(const float* __restrict__ line, Index stride, Index first,
                                           Index size, const Taps& taps, Border border, const Emit& emit) {
  constexpr int kSamples = kRun + 2 * kRadius;
  float samples[kSamples];
  const Index start = first - kRadius;
  const float* sample = line + start * stride;
  if (start >= 0 && start + kSamples <= size) {
#pragma unroll
    for (int k = 0; k < kSamples; ++k, sample += stride) samples[k] = __ldg(sample);
  } else {
    // The same rule as `sample_source`, in 32 bits and with each edge read once.
    const int low = start < 0 ? static_cast<int>(-start) : 0;
    const int high = static_cast<int>(min(size - start, Index{kSamples})) - 1;
    const float low_edge = __ldg(sample + low * stride);
    const float high_edge = __ldg(sample + high * stride);
#pragma unroll
    for (int k = 0; k < kSamples; ++k) {
      const int edge = min(max(k, low), high);
      const int mirror = border == Border::repeat ? edge : min(max(2 * edge - k, low), high);
      samples[k] = __ldg(sample + mirror * stride);
    }
#pragma unroll
    for (int k = 0; k < kSamples; ++k) {
      if (k < kRadius && k < low) samples[k] = low_edge + (low_edge - samples[k]);
      if (k > kRadius && k > high) samples[k] = high_edge + (high_edge - samples[k]);
    }
  }
#pragma unroll
  for (int k = 0; k < kRun; ++k) emit(k, taps.around<kRadius>(samples + kRadius + k));
}

template <int kRadius>
__global__ void __launch_bounds__(tile_threads(kRadius))
    smooth_slices_kernel(Grid<const float> source, float* __restrict__ target, Taps along_x, Taps along_y,
                         Border border, unsigned tiles_x, unsigned tiles_y) {
  constexpr int kMargin = (kRadius + 3) / 4 * 4;
  __shared__ __align__(16) float tile[kRun][kTileWidth + 2 * kMargin];
  const Index3 size = source.size;
  const Index left = Index{blockIdx.x % tiles_x} * kTileWidth;
  const Index top = Index{blockIdx.x / tiles_x % tiles_y} * kRun;
  const Index z = blockIdx.x / tiles_x / tiles_y;

  // Four warps take the tile's own columns, which keeps their loads aligned, and the rest both margins.
  const int thread = static_cast<int>(threadIdx.x);
  const int column = thread < kTileWidth + kMargin ? thread + kMargin : thread - kTileWidth - kMargin;
  const bool has_column = thread < kTileWidth + 2 * kMargin;
  const Index x = left - kMargin + column;
  const bool inside = x >= 0 && x < size.x;
  if (has_column && inside) {
    smooth_run<kRadius>(&source(x, 0, z), size.x, top, size.y, along_y, border,
                        [&](int k, float value) { tile[k][column] = value; });
  }
  __syncthreads();
  if (left == 0 || left + kTileWidth + kMargin > size.x) {
    if (has_column && !inside && x < size.x + kMargin) {
      const SampleSource from = sample_source(x, size.x, border);
      const int edge = column + static_cast<int>(from.edge - x);
      const int mirror = column + static_cast<int>(from.mirror - x);
#pragma unroll 8
      for (auto& row : tile) row[column] = row[edge] + (row[edge] - row[mirror]);
    }
    __syncthreads();
  }

  const int quad = thread % kWarp * 4;
  const Index remaining = size.x - left - quad;
  if (remaining <= 0) return;
  const int rows = static_cast<int>(min(size.y - top, Index{kRun}));
  float* corner = target + source.offset(left + quad, top, z);
  for (int row = thread / kWarp; row < rows; row += tile_threads(kRadius) / kWarp) {
    __align__(16) float samples[4 + 2 * kMargin];
    load_quads<4 + 2 * kMargin>(&tile[row][quad], samples);
    float sums[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) sums[k] = along_x.around<kRadius>(samples + kMargin + k);
    float* out = corner + row * size.x;
    if (size.x % 4 == 0) {
      *reinterpret_cast<float4*>(out) = {sums[0], sums[1], sums[2], sums[3]};
    } else {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (k < remaining) out[k] = sums[k];
      }
    }
  }
}

// Consecutive blocks lie above each other, so that the slices they share are still in the cache.
template <int kRadius>
__global__ void __launch_bounds__(kDepthThreads)
    smooth_depth_kernel(Grid<const float> source, float* __restrict__ target, Taps taps, Border border,
                        unsigned runs) {
  const Index area = source.size.x * source.size.y;
  const Index pixel = Index{blockIdx.x / runs} * kDepthThreads + threadIdx.x;
  if (pixel >= area) return;
  const Index first = Index{blockIdx.x % runs} * kRun;
  const int count = static_cast<int>(min(source.size.z - first, Index{kRun}));
  float* out = target + first * area + pixel;
  smooth_run<kRadius>(source.data + pixel, area, first, source.size.z, taps, border, [&](int k, float value) {
    if (k < count) *out = value;
    out += area;
  });
}

template <class Visitor>
void visit_unrolled_radius(Index radius, const Visitor& visitor) {
  if (radius <= 4) return visitor(std::integral_constant<int, 4>{});
  if (radius <= 8) return visitor(std::integral_constant<int, 8>{});
  if (radius <= 11) return visitor(std::integral_constant<int, 11>{});
  if (radius <= 16) return visitor(std::integral_constant<int, 16>{});
  visitor(std::integral_constant<int, kWidestUnrolled>{});
}

void smooth_slices(const Context& context, const SeparableKernel& kernel, Grid<const float> source,
                   float* target) {
  const auto tiles_x = static_cast<unsigned>(divide_up(source.size.x, kTileWidth));
  const auto tiles_y = static_cast<unsigned>(divide_up(source.size.y, kRun));
  visit_unrolled_radius(std::max(kernel.radius(0), kernel.radius(1)), [&](auto radius) {
    const LaunchShape shape{static_cast<unsigned>(source.size.z) * tiles_x * tiles_y, tile_threads(radius)};
    launch(context, "smoothing slices", smooth_slices_kernel<decltype(radius)::value>, shape, source, target,
           Taps(kernel.weights[0]), Taps(kernel.weights[1]), kernel.border, tiles_x, tiles_y);
  });
}

void smooth_depth(const Context& context, const SeparableKernel& kernel, Grid<const float> source,
                  float* target) {
  const auto runs = static_cast<unsigned>(divide_up(source.size.z, kRun));
  const auto patches = static_cast<unsigned>(divide_up(source.size.x * source.size.y, kDepthThreads));
  visit_unrolled_radius(kernel.radius(2), [&](auto radius) {
    launch(context, "smoothing across slices", smooth_depth_kernel<decltype(radius)::value>,
           {runs * patches, kDepthThreads}, source, target, Taps(kernel.weights[2]), kernel.border, runs);
  });
}

/// A kernel of any radius, from its first tap to its last, and then zeros up to a whole number of steps.
struct WideTaps {
  const float* weights;
  Index count;
  Index radius;
  Border border;
};

constexpr int kWideStep = 16;
constexpr int kWideThreads = 128;
constexpr int kWideRowTile = 4 * kWideThreads;

/// Adds one step of taps to each of a run of sums.
template <int kSums>
__device__ __forceinline__ void add_taps(const float* __restrict__ weights, const float* samples,
                                         float (&sums)[kSums]) {
  __align__(16) float step[kWideStep];
  load_quads<kWideStep>(weights, step);
#pragma unroll
  for (int i = 0; i < kSums; ++i) {
    // A subtotal per step keeps the rounding error from growing with the radius.
    float subtotal = 0;
#pragma unroll
    for (int k = 0; k < kWideStep; ++k) subtotal += step[k] * samples[i + k];
    sums[i] += subtotal;
  }
}

__global__ void __launch_bounds__(kWideThreads)
    smooth_wide_rows_kernel(Grid<const float> source, float* __restrict__ target, WideTaps taps,
                            unsigned tiles) {
  constexpr int kStagedTaps = 128;
  __shared__ __align__(16) float staged[kWideRowTile + kStagedTaps];
  const Index size = source.size.x;
  const Index row = blockIdx.x / tiles * size;
  const Index left = Index{blockIdx.x % tiles} * kWideRowTile;
  const int quad = 4 * static_cast<int>(threadIdx.x);
  float sums[4] = {};
  for (Index tap = 0; tap < taps.count; tap += kStagedTaps) {
    __syncthreads();
    for (int i = static_cast<int>(threadIdx.x); i < kWideRowTile + kStagedTaps; i += kWideThreads)
      staged[i] = extended_sample(source.data + row, 1, left - taps.radius + tap + i, size, taps.border);
    __syncthreads();
    for (int step = 0; step < kStagedTaps && tap + step < taps.count && left + quad < size;
         step += kWideStep) {
      __align__(16) float samples[4 + kWideStep];
      load_quads<4 + kWideStep>(staged + quad + step, samples);
      add_taps(taps.weights + tap + step, samples, sums);
    }
  }
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (left + quad + k < size) target[row + left + quad + k] = sums[k];
  }
}

/// Along y or z: `lines` lines of `size` samples, `stride` apart.
__global__ void __launch_bounds__(kWideThreads)
    smooth_wide_columns_kernel(const float* __restrict__ source, float* __restrict__ target, WideTaps taps,
                               Index lines, Index size, Index stride, unsigned runs) {
  const Index line = Index{blockIdx.x / runs} * kWideThreads + threadIdx.x;
  if (line >= lines) return;
  const Index start = line / stride * stride * size + line % stride;
  const Index first = Index{blockIdx.x % runs} * kWideStep;
  float samples[2 * kWideStep] = {};
  float sums[kWideStep] = {};
  for (Index tap = -kWideStep; tap < taps.count; tap += kWideStep) {
    const Index next = first - taps.radius + tap + kWideStep;
#pragma unroll
    for (int k = 0; k < kWideStep; ++k) samples[k] = samples[kWideStep + k];
    if (next >= 0 && next + kWideStep <= size) {
#pragma unroll
      for (int k = 0; k < kWideStep; ++k) samples[kWideStep + k] = source[start + (next + k) * stride];
    } else {
#pragma unroll
      for (int k = 0; k < kWideStep; ++k)
        samples[kWideStep + k] = extended_sample(source + start, stride, next + k, size, taps.border);
    }
    if (tap >= 0) add_taps(taps.weights + tap, samples, sums);
  }
#pragma unroll
  for (int k = 0; k < kWideStep; ++k) {
    if (first + k < size) target[start + (first + k) * stride] = sums[k];
  }
}

void smooth_wide(const Context& context, const SeparableKernel& kernel, int axis, Grid<const float> source,
                 float* target) {
  const Index radius = kernel.radius(axis);
  std::vector<float> whole(divide_up(2 * radius + 1, kWideStep) * kWideStep);
  for (Index k = -radius; k <= radius; ++k) whole[radius + k] = kernel.weights[axis][std::abs(k)];
  const Buffer<float> weights(context, whole);
  const WideTaps taps{weights.data(), weights.size(), radius, kernel.border};
  const Index size = source.size[axis];
  const Index lines = source.count() / size;
  if (axis == 0) {
    const auto tiles = static_cast<unsigned>(divide_up(size, kWideRowTile));
    launch(context, "wide smoothing of rows", smooth_wide_rows_kernel,
           {static_cast<unsigned>(lines) * tiles, kWideThreads}, source, target, taps, tiles);
  } else {
    const auto runs = static_cast<unsigned>(divide_up(size, kWideStep));
    launch(context, "wide smoothing of columns", smooth_wide_columns_kernel,
           {static_cast<unsigned>(divide_up(lines, kWideThreads)) * runs, kWideThreads}, source.data, target,
           taps, lines, size, source.offset(0, axis == 1, axis == 2), runs);
  }
}

}  // namespace

void smooth_cuda(const Context& context, const SeparableKernel& kernel, const PassRunner& run) {
  if (smooth_in_one_pass(context, kernel, run)) return;
  const auto run_wide = [&](int axis) {
    run([&](Grid<const float> from, Grid<float> to) { smooth_wide(context, kernel, axis, from, to.data); });
  };
  if (std::max(kernel.radius(0), kernel.radius(1)) <= kWidestUnrolled) {
    run([&](Grid<const float> from, Grid<float> to) { smooth_slices(context, kernel, from, to.data); });
  } else {
    run_wide(0);
    run_wide(1);
  }
  if (kernel.radius(2) > kWidestUnrolled) {
    run_wide(2);
  } else if (kernel.radius(2) > 0) {
    run([&](Grid<const float> from, Grid<float> to) { smooth_depth(context, kernel, from, to.data); });
  }
}

}  // namespace tubula
