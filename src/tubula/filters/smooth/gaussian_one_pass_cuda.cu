// A block carries a tile up through the slices. Each slice is copied to shared memory ahead of its turn,
// smoothed along y and then x, and added to the sums along z, which stay in registers.

#include <cuda_pipeline_primitives.h>

#include <climits>
#include <cstdint>

#include "tubula/compute/cuda/registers.cuh"
#include "tubula/filters/smooth/gaussian_cuda.cuh"

namespace tubula {
namespace {

constexpr int kSweepWidth = 64;
constexpr int kSweepRows = 32;
constexpr int kSweepStages = 4;
constexpr int kDeepestRadius = 7;

/// What a slice adds to the outputs around it. Near the ends, this takes in the samples past the border.
struct SliceWeights {
  /// For the slices of a line that is at most just long enough to have one that no end affects.
  float rows[2 * kDeepestRadius + 3][2 * kDeepestRadius + 2] = {};
  int left_out;

  SliceWeights(const SeparableKernel& kernel, int unrolled_radius, Index size) {
    const Index length = std::min<Index>(size, 2 * unrolled_radius + 3);
    left_out = static_cast<int>(size - length);
    for (Index output = 0; output < length; ++output) {
      std::vector<double> shares(length);
      for (Index k = -kernel.radius(2); k <= kernel.radius(2); ++k) {
        const SampleSource from = sample_source(output + k, length, kernel.border);
        shares[from.edge] += 2.0 * kernel.weights[2][std::abs(k)];
        shares[from.mirror] -= kernel.weights[2][std::abs(k)];
      }
      for (Index slice = 0; slice < length; ++slice) {
        if (std::abs(output - slice) <= unrolled_radius)
          rows[slice][unrolled_radius + output - slice] = static_cast<float>(shares[slice]);
      }
    }
  }

  template <int kRadius>
  __device__ const float* of(int slice) const {
    return rows[min(slice, max(kRadius + 1, slice - left_out))];
  }
};

struct Sweep {
  const float* source;
  float* target;
  int width, height, depth;
  int run;       ///< The slices that a block writes.
  bool aligned;  ///< Whether every row starts at a multiple of 16 bytes.
  Border border;
  Taps along_x, along_y;
  SliceWeights along_z;

  __device__ int mirror(int i, int size) const {
    const int edge = min(max(i, 0), size - 1);
    return border == Border::repeat ? edge : min(max(2 * edge - i, 0), size - 1);
  }
};

template <int kRadius, int kDepthRadius>
struct SweepTile {
  /// Also the blocks that share a multiprocessor. Two are faster, where their sums fit the registers.
  static constexpr int kThreadRows = kDepthRadius <= 5 ? 2 : 1;
  static constexpr int kThreads = kSweepWidth / 4 * kSweepRows / kThreadRows;
  static constexpr int kMargin = (kRadius + 3) / 4 * 4;
  static constexpr int kPitch = kSweepWidth + 2 * kMargin;
  static constexpr int kRawRows = kSweepRows + 2 * kRadius;

  float raw[kSweepStages][kRawRows][kPitch];  ///< Rows past the border hold their mirror images.
  float columns[2][kSweepRows][kPitch];       ///< Smoothed along y.
};

/// A thread's part in copying one slice after another to a tile.
template <class Tile>
class SliceCopier {
 public:
  __device__ SliceCopier(const Sweep& sweep, Tile& tile, int left, int top, int first)
      : sweep_(sweep),
        slice_(sweep.source + Index{first} * sweep.width * sweep.height),
        own_quad_(held_in_register(tile.raw[0][0] + 4 * threadIdx.x)),
        left_(left),
        top_(top) {
#pragma unroll
    for (int k = 0; k < kTurns; ++k) {
      const int cell = 4 * (k * Tile::kThreads + static_cast<int>(threadIdx.x));
      const int x = left + cell % Tile::kPitch;
      const bool needed = cell < Tile::kRawRows * Tile::kPitch && x >= 0 && x < sweep.width;
      offsets_[k] = needed ? row_offset(cell / Tile::kPitch) + x : -1;
    }
  }

  __device__ __forceinline__ void start_next(unsigned stage) {
    float* quad = own_quad_ + stage * Tile::kRawRows * Tile::kPitch;
    if (sweep_.aligned) {
      const float* sources[kTurns];
#pragma unroll
      for (int k = 0; k < kTurns; ++k) {
        sources[k] = slice_ + offsets_[k];
        asm volatile("" : "+l"(sources[k]));  // Copies are cheaper with no branch between them.
      }
#pragma unroll
      for (int k = 0; k < kTurns; ++k) {
        if (offsets_[k] >= 0) __pipeline_memcpy_async(quad + 4 * k * Tile::kThreads, sources[k], 16);
      }
    } else {
      start_singly(quad - 4 * threadIdx.x);
    }
    slice_ += sweep_.width * sweep_.height;
  }

 private:
  static constexpr int kTurns = divide_up(Tile::kRawRows * Tile::kPitch, 4 * Tile::kThreads);

  __device__ int row_offset(int row) const {
    return sweep_.mirror(top_ + row, sweep_.height) * sweep_.width;
  }

  __device__ __forceinline__ void start_singly(float* raw) const {
#pragma unroll 1
    for (int row = threadIdx.x / kWarp; row < Tile::kRawRows; row += Tile::kThreads / kWarp) {
      const int lane = threadIdx.x % kWarp;
      const float* source = slice_ + (row_offset(row) + left_ + lane);
      float* target = raw + row * Tile::kPitch + lane;
#pragma unroll
      for (int k = 0; k < Tile::kPitch; k += kWarp) {
        if (k + lane < Tile::kPitch &&
            static_cast<unsigned>(left_ + lane + k) < static_cast<unsigned>(sweep_.width))
          __pipeline_memcpy_async(target + k, source + k, 4);
      }
    }
  }

  const Sweep& sweep_;
  const float* slice_;
  float* own_quad_;
  int left_;
  int top_;
  int offsets_[kTurns];
};

/// Smooths a run of a line in shared memory. If it is `near_end`, its samples before `low` and after `high`
/// hold mirror images.
template <int kRadius, int kStride, int kCount>
__device__ __forceinline__ void smooth_shared_run(const float* run, bool near_end, int low, int high,
                                                  const Taps& taps, float (&sums)[kCount]) {
  constexpr int kMargin = kStride == 1 ? (kRadius + 3) / 4 * 4 : kRadius;
  // Taking the samples in turn keeps few of them in registers.
  const auto add_samples = [&](const auto& extended) {
    __align__(16) float quad[4];
#pragma unroll
    for (int k = -kMargin; k < kCount + kMargin; ++k) {
      if (kStride == 1 && k % 4 == 0) load_quads<4>(run + k, quad);
      const float sample = extended(k, kStride == 1 ? quad[k & 3] : run[k * kStride]);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const int distance = abs(k - i);
        if (distance > kRadius) continue;
        sums[i] = k == i - kRadius ? __fmul_rn(taps.weights[distance], sample)
                                   : fmaf(taps.weights[distance], sample, sums[i]);
      }
    }
  };
  if (!near_end) return add_samples([](int, float sample) { return sample; });
  const float low_edge = run[max(low, -kRadius) * kStride];
  const float high_edge = run[min(max(high, 0), kCount + kRadius - 1) * kStride];
  add_samples([&](int k, float sample) {
    if (k < 0) return k < low ? fmaf(2, low_edge, -sample) : sample;
    return k > 0 && k > high ? fmaf(2, high_edge, -sample) : sample;
  });
}

template <int kRadius, int kDepthRadius>
__global__ void __launch_bounds__(SweepTile<kRadius, kDepthRadius>::kThreads,
                                  SweepTile<kRadius, kDepthRadius>::kThreadRows)
    sweep_kernel(const __grid_constant__ Sweep sweep) {
  using Tile = SweepTile<kRadius, kDepthRadius>;
  constexpr int kThreadRows = Tile::kThreadRows;
  constexpr int kColumnRun = 8 * kThreadRows;
  extern __shared__ float4 sweep_memory[];
  Tile& tile = *reinterpret_cast<Tile*>(sweep_memory);
  const int thread = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * kSweepWidth;
  const int top = static_cast<int>(blockIdx.y) * kSweepRows;
  const int first = static_cast<int>(blockIdx.z) * sweep.run;
  const int last = min(first + sweep.run, sweep.depth);
  const int begin = max(first - kDepthRadius, 0);
  const int end = min(last + kDepthRadius, sweep.depth);
  const int area = sweep.width * sweep.height;

  SliceCopier<Tile> copier(sweep, tile, left - Tile::kMargin, top - kRadius, begin);
  const auto fetch = [&](int z) {
    if (z < end) copier.start_next(static_cast<unsigned>(z) % kSweepStages);
    __pipeline_commit();
  };

  constexpr int kLines = kSweepWidth + 2 * kRadius;
  const int run_top = thread / kLines * kColumnRun;
  const int column = thread % kLines + Tile::kMargin - kRadius;
  const int raw_column =
      max(sweep.mirror(left - Tile::kMargin + column, sweep.width) - (left - Tile::kMargin), 0);
  const float* raw_run = held_in_register(&tile.raw[0][kRadius + run_top][raw_column]);
  float* smoothed_run = held_in_register(&tile.columns[0][run_top][column]);
  const bool near_y_end =
      __any_sync(kWholeWarp, top + run_top < kRadius || top + run_top + kColumnRun + kRadius > sweep.height);
  const auto smooth_columns = [&](unsigned z) {
    if (thread >= kLines * kSweepRows / kColumnRun) return;
    float sums[kColumnRun];
    smooth_shared_run<kRadius, Tile::kPitch>(raw_run + z % kSweepStages * Tile::kRawRows * Tile::kPitch,
                                             near_y_end, -top - run_top, sweep.height - 1 - top - run_top,
                                             sweep.along_y, sums);
#pragma unroll
    for (int k = 0; k < kColumnRun; ++k)
      (smoothed_run + z % 2 * kSweepRows * Tile::kPitch)[k * Tile::kPitch] = sums[k];
  };

  const int row = thread / (kSweepWidth / 4) * kThreadRows;
  const int quad = thread % (kSweepWidth / 4) * 4;
  const int columns_left = sweep.width - left - quad;
  const int rows_left = columns_left > 0 ? sweep.height - top - row : 0;
  float* out = sweep.target + (Index{first} * area + Index{top + row} * sweep.width + left + quad);
  const auto write = [&](const float(&values)[kThreadRows][4]) {
    if (sweep.aligned) {
#pragma unroll
      for (int j = 0; j < kThreadRows; ++j) {
        if (j < rows_left)
          *reinterpret_cast<float4*>(out + j * sweep.width) = {values[j][0], values[j][1], values[j][2],
                                                               values[j][3]};
      }
    } else {
#pragma unroll
      for (int i = 0; i < 4 * kThreadRows; ++i) {
        if (i / 4 < rows_left && i % 4 < columns_left)
          out[i / 4 * sweep.width + i % 4] = values[i / 4][i % 4];
      }
    }
    out += area;
  };

  const float* row_run = held_in_register(&tile.columns[0][row][Tile::kMargin + quad]);
  const bool near_x_end = left < kRadius || left + kSweepWidth + kRadius > sweep.width;
  // The unfinished outputs, from `kDepthRadius` before the next slice on.
  float pending[2 * kDepthRadius][kThreadRows][4] = {};
  const auto add_slice = [&](int z) {
    float sums[kThreadRows][4];
#pragma unroll
    for (int j = 0; j < kThreadRows; ++j)
      smooth_shared_run<kRadius, 1>(row_run + ((z & 1) * kSweepRows + j) * Tile::kPitch, near_x_end,
                                    -left - quad, columns_left - 1, sweep.along_x, sums[j]);
    const float* weights = sweep.along_z.of<kDepthRadius>(z);
    float finished[kThreadRows][4];
#pragma unroll
    for (int k = 0; k <= 2 * kDepthRadius; ++k) {
#pragma unroll
      for (int i = 0; i < 4 * kThreadRows; ++i) {
        const float sum = sums[i / 4][i % 4];
        (k == 0 ? finished : pending[k - 1])[i / 4][i % 4] =
            k == 2 * kDepthRadius ? __fmul_rn(weights[k], sum)
                                  : fmaf(weights[k], sum, pending[k][i / 4][i % 4]);
      }
    }
    if (z - kDepthRadius >= first) write(finished);
  };

#pragma unroll 1
  for (int z = begin; z < begin + kSweepStages; ++z) fetch(z);
  __pipeline_wait_prior(kSweepStages - 1);
  __syncthreads();
  // Between two barriers, one slice is smoothed along x and z and the next along y.
#pragma unroll 1
  for (int z = begin; z < end; ++z) {
    smooth_columns(z);
    __pipeline_wait_prior(kSweepStages - 2);
    __syncthreads();
    fetch(z + kSweepStages);
    add_slice(z);
  }
#pragma unroll
  for (int k = 0; k < kDepthRadius; ++k) {
    const int z = end - kDepthRadius + k;
    if (z >= first && z < last) write(pending[k]);
  }
}

/// Short runs fill the GPU, but each reads `overlap` slices more than it writes.
Index fastest_run(Index depth, Index overlap, Index tiles, Index resident_blocks) {
  const auto time = [&](Index run) {
    return divide_up(tiles * divide_up(depth, run), resident_blocks) * (run + overlap);
  };
  Index fastest = depth;
  for (Index runs = 2; runs <= std::min(depth, resident_blocks); ++runs) {
    if (time(divide_up(depth, runs)) < time(fastest)) fastest = divide_up(depth, runs);
  }
  return fastest;
}

template <int kRadius, int kDepthRadius>
bool try_sweep(const Context& context, const SeparableKernel& kernel, const PassRunner& run) {
  using Tile = SweepTile<kRadius, kDepthRadius>;
  if (std::max(kernel.radius(0), kernel.radius(1)) > kRadius || kernel.radius(2) > kDepthRadius) return false;
  const CudaDevice& gpu = *context.state()->gpu;
  int shared_bytes = 0;
  check_cuda(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu.ordinal()),
             "smoothing");
  if (sizeof(Tile) > static_cast<std::size_t>(shared_bytes)) return false;

  run([&](Grid<const float> from, Grid<float> to) {
    const auto function = sweep_kernel<kRadius, kDepthRadius>;
    int resident = 0;
    check_cuda(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Tile)),
               "smoothing");
    check_cuda(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, Tile::kThreads, sizeof(Tile)),
        "smoothing");
    const auto [width, height, depth] = from.size.as<int>();
    const auto tiles_x = static_cast<unsigned>(divide_up(width, kSweepWidth));
    const auto tiles_y = static_cast<unsigned>(divide_up(height, kSweepRows));
    const Index slices = fastest_run(depth, 2 * kDepthRadius + kSweepStages, Index{tiles_x} * tiles_y,
                                     Index{resident} * gpu.multiprocessors());
    const bool aligned = width % 4 == 0 && reinterpret_cast<std::uintptr_t>(from.data) % 16 == 0;
    launch(
        context, "smoothing", function,
        {{tiles_x, tiles_y, static_cast<unsigned>(divide_up(depth, slices))}, Tile::kThreads, sizeof(Tile)},
        Sweep{from.data, to.data, width, height, depth, static_cast<int>(slices), aligned, kernel.border,
              Taps(kernel.weights[0]), Taps(kernel.weights[1]), SliceWeights(kernel, kDepthRadius, depth)});
  });
  return true;
}

}  // namespace

bool smooth_in_one_pass(const Context& context, const SeparableKernel& kernel, const PassRunner& run) {
  // The kernel counts in 32 bits within a slice, and a launch has at most 65,535 blocks along y.
  const auto [width, height, depth] = kernel.size;
  if (kernel.radius(2) == 0 || std::max(width * height, depth) > INT_MAX / 2 || height > 0xFFFF * kSweepRows)
    return false;
  return try_sweep<3, 3>(context, kernel, run) || try_sweep<4, 4>(context, kernel, run) ||
         try_sweep<5, 5>(context, kernel, run) || try_sweep<7, 5>(context, kernel, run) ||
         try_sweep<6, 6>(context, kernel, run) || try_sweep<7, 7>(context, kernel, run) ||
         try_sweep<10, 7>(context, kernel, run);
}

}  // namespace tubula
