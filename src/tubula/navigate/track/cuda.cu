// Three launches make the view, and two more each pass. Results are written straight to pinned host memory.

#include <cstddef>
#include <cstring>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/navigate/track/backend.hpp"
#include "tubula/navigate/track/strips_lanes.hpp"

namespace tubula::tracking {
namespace {

namespace views = scalar::views;
namespace strips = scalar::strips;

constexpr int kTileColumns = 32;
constexpr int kTileRows = 8;

__global__ void average_blocks(Undistortion work, const std::uint8_t* frame) {
  const int column = blockIdx.x * kTileColumns + threadIdx.x;
  const int row = blockIdx.y * kTileRows + threadIdx.y;
  if (column >= work.columns || row >= work.rows) return;
  float sum = 0;
  for (int y = row * work.block; y < (row + 1) * work.block; ++y) {
    const std::uint8_t* pixel = frame + (y * work.width + column * work.block) * work.channels;
    for (int i = 0; i < work.block; ++i, pixel += work.channels)
      sum += work.channels == 1 ? pixel[0] : views::luminance_of(pixel[0], pixel[1], pixel[2]);
  }
  work.luminance[row * work.columns + column] = sum / static_cast<float>(work.block * work.block);
}

/// A block makes one row of the thumbnail, so that it reaches the host in one piece.
__global__ void undistort_rows(Undistortion work, float* thumbnail) {
  __shared__ float shades[kThumbnailBlock][kViewSize];
  const int pixel = (blockIdx.x * kThumbnailBlock + threadIdx.y) * kViewSize + threadIdx.x;
  const float value = views::undistorted(work, views::black_level(work), pixel);
  work.pyramid[level_start(0) + pixel] = value;
  shades[threadIdx.y][threadIdx.x] = fabsf(value);
  __syncthreads();
  if (threadIdx.y != 0 || threadIdx.x >= kThumbnailSize) return;
  float sum = 0;
  for (int i = 0; i < kThumbnailBlock * kThumbnailBlock; ++i)
    sum += shades[i / kThumbnailBlock][threadIdx.x * kThumbnailBlock + i % kThumbnailBlock];
  thumbnail[blockIdx.x * kThumbnailSize + threadIdx.x] = sum / (kThumbnailBlock * kThumbnailBlock);
}

/// A block of `halve_levels` starts from a square of the view with this side.
constexpr int kHalvedTile = 32;
/// The pixels that it needs of a level beyond its square, each way, for the levels after that one.
constexpr int halo_of(int level) {
  return (1 << (kLevels - 1 - level)) - 1;
}
constexpr int patch_side(int level) {
  return (kHalvedTile >> level) + 2 * halo_of(level);
}

/// Each block makes its square in all levels, and its own copy of the pixels around it.
__global__ void halve_levels(float* pyramid) {
  __shared__ float patches[2][patch_side(1) * patch_side(1)];
#pragma unroll
  for (int level = 1; level < kLevels; ++level) {
    const int size = kViewSize >> level;
    const int tile = kHalvedTile >> level;
    const int x = static_cast<int>(threadIdx.x) - halo_of(level);
    const int y = static_cast<int>(threadIdx.y) - halo_of(level);
    const int column = blockIdx.x * tile + x;
    const int row = blockIdx.y * tile + y;
    if (max(x, y) < tile + halo_of(level)) {
      const int side = patch_side(level - 1);
      const float* finer = patches[level % 2] + halo_of(level - 1) * (side + 1);
      float value = -1;
      if (min(column, row) >= 0 && max(column, row) < size) {
        value = level == 1 ? views::halved(pyramid + level_start(0), kViewSize, column, row)
                           : views::halved(finer, side, x, y);
      }
      patches[(level + 1) % 2][threadIdx.y * patch_side(level) + threadIdx.x] = value;
      if (min(x, y) >= 0 && max(x, y) < tile) pyramid[level_start(level) + row * size + column] = value;
    }
    __syncthreads();
  }
}

constexpr int kHaloColumns = kTileColumns + 2 * kMeanReach;
constexpr int kHaloRows = kTileRows + 2 * kMeanReach;

/// A thread samples one place of a tile and its halo. blockIdx.z is 0 for the current strip.
__global__ void unroll_tiles(Unrolling work) {
  __shared__ float samples[kHaloRows][kHaloColumns];
  const StripShape shape = work.shape;
  const bool current = blockIdx.z == 0;
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * kTileColumns + x;
  const int row = blockIdx.y * kTileRows + y;
  const int angle = (column - kMeanReach + shape.columns) % shape.columns;
  samples[y][x] = strips::unrolled(work, current, work.rows[row], work.columns[angle],
                                   work.columns[shape.columns + angle]);
  __syncthreads();
  if (x >= kTileColumns || y >= kTileRows) return;

  float sum = 0;
  float count = 0;
  for (int i = 0; i <= 2 * kMeanReach; ++i) {
    float column_sum = 0;
    for (int j = 0; j <= 2 * kMeanReach; ++j) {
      column_sum += samples[y + j][x + i];
      count += fminf(samples[y + j][x + i], 1);
    }
    sum += column_sum;
  }
  const auto middle = [&](int i) {
    return strips::smoothed(samples[y + kMeanReach - 1][x + kMeanReach + i],
                            samples[y + kMeanReach][x + kMeanReach + i],
                            samples[y + kMeanReach + 1][x + kMeanReach + i]);
  };
  const float detail = strips::detail_of(strips::smoothed(middle(-1), middle(0), middle(1)), sum, count);
  float* target = (current ? work.current_strip : work.previous_strip) + shape.offset(column, row);
  *target = detail;
  if (column < kMargin) target[shape.columns] = detail;
  if (column >= shape.columns - kMargin) target[-shape.columns] = detail;
}

constexpr int kMostCellRows = 16;
constexpr int kWindowSide = 32;
/// The threads that share one shift's sums, each for every fourth column. They are neighbours in a warp.
constexpr int kPartners = 4;
constexpr int kCellThreads = 1024;
static_assert(kPartners * kCoarseStrip.shifts() * kCoarseStrip.shifts() <= kCellThreads);
static_assert(kFineStrip.cell_rows <= kMostCellRows && 2 * kCellColumns == kWarp);

template <int kThreads>
__device__ float sum_over(float value) {
  for (int step = 1; step < kThreads; step *= 2) value += __shfl_xor_sync(kWholeWarp, value, step);
  return value;
}

/// The number of the whole shift with the highest merit, for all threads of the block.
__device__ int best_shift(const StripShape& shape, const float* previous, const float* current) {
  __shared__ float cell[kMostCellRows][kCellColumns];
  __shared__ float window[kWindowSide][kWindowSide];
  __shared__ unsigned best;
  const int thread = threadIdx.x;
  if (thread < shape.cell_rows * kCellColumns)
    cell[thread / kCellColumns][thread % kCellColumns] =
        previous[thread / kCellColumns * shape.stride() + thread % kCellColumns];
  const int window_row = thread / kWindowSide;
  if (window_row < shape.cell_rows + 2 * shape.reach) {
    window[window_row][thread % kWindowSide] =
        current[(window_row - shape.reach) * shape.stride() + thread % kWindowSide - shape.reach];
  }
  if (thread == 0) best = 0;
  __syncthreads();

  const int count = shape.shifts() * shape.shifts();
  if (thread / kWarp * kWarp < count * kPartners) {
    // Spare threads repeat the last shift, which keeps their warp whole.
    const int shift = min(thread / kPartners, count - 1);
    const int x = shift % shape.shifts();
    const int y = shift / shape.shifts();
    strips::Overlap sums{};
    for (int row = 0; row < shape.cell_rows; ++row) {
      for (int i = 0; i < kCellColumns / kPartners; ++i) {
        const int column = i * kPartners + thread % kPartners;
        const float a = cell[row][column];
        const float b = window[y + row][x + column];
        sums = {sums.products + a * b, sums.previous_squares + a * a, sums.current_squares + b * b};
      }
    }
    const float merit = strips::penalised_score(
        shape, x - shape.reach, y - shape.reach, sum_over<kPartners>(sums.products),
        sum_over<kPartners>(sums.previous_squares), sum_over<kPartners>(sums.current_squares));
    // The merit in fixed point, above the shift's number: of equals, the first wins.
    unsigned rank = static_cast<unsigned>((merit + 2) * (1 << 22)) << 8 | (255 - shift);
    for (int step = kPartners; step < kWarp; step *= 2)
      rank = max(rank, __shfl_xor_sync(kWholeWarp, rank, step));
    if (thread % kWarp == 0) atomicMax(&best, rank);
  }
  __syncthreads();
  return 255 - static_cast<int>(best & 255);
}

/// A block finds one cell's peak. Nine of its warps then find a score each.
__global__ void __launch_bounds__(kCellThreads) correlate_cells(Unrolling work, Peak* peaks) {
  constexpr int kWords = sizeof(Peak) / sizeof(float);
  constexpr int kFirstScore = offsetof(Peak, scores) / sizeof(float);
  __shared__ float words[kWords];
  const StripShape shape = work.shape;
  const int corner = shape.offset(blockIdx.x * kCellColumns, blockIdx.y * shape.cell_rows);
  const int number = best_shift(shape, work.previous_strip + corner, work.current_strip + corner);
  const int column = number % shape.shifts() - shape.reach;
  const int row = number / shape.shifts() - shape.reach;

  const int warp = threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (warp < 9) {
    const int step = (warp / 3 - 1) * shape.stride() + warp % 3 - 1;
    const int first = corner + lane % kCellColumns - lane / kCellColumns * step;
    strips::Overlap sums{};
#pragma unroll 8
    for (int y = 0; y < shape.cell_rows; ++y) {
      strips::add_pair(sums, work.previous_strip[first + y * shape.stride()],
                       work.current_strip[first + (y + row) * shape.stride() + column + step]);
    }
    const Correlation found = strips::correlation_of(sums, [](float sum) { return sum_over<kWarp>(sum); });
    if (lane == 0) words[kFirstScore + warp] = found.score;
    if (lane == 0 && warp == 4) {
      const Peak head{column, row, found.samples, found.variance};
      memcpy(words, &head, kFirstScore * sizeof(float));
    }
  }
  __syncthreads();
  // A word from each thread, so that the peak crosses the bus in one piece.
  Peak* peak = peaks + blockIdx.y * gridDim.x + blockIdx.x;
  if (threadIdx.x < kWords) reinterpret_cast<float*>(peak)[threadIdx.x] = words[threadIdx.x];
}

template <class T>
using Pinned = std::unique_ptr<T, decltype(&cudaFreeHost)>;

template <class T>
Pinned<T> pinned(const Context& context, std::size_t count) {
  stream_of(context);  // Makes its GPU the current one.
  T* memory = nullptr;
  check_cuda(cudaMallocHost(&memory, count * sizeof(T)), "pinning host memory");
  return {memory, cudaFreeHost};
}

class CudaTracker final : public TrackerBackend {
 public:
  CudaTracker(const Context& context, const Camera& camera)
      : context_(context),
        frame_(context, 3 * camera.width * camera.height),
        staging_(pinned<std::uint8_t>(context, frame_.size())),
        thumbnail_(pinned<float>(context, kThumbnailPixels)),
        peaks_(pinned<Peak>(context, kMostPeaks)) {}

  Image make_frame(const Geometry& geometry, int channels) const override {
    const std::size_t bytes = geometry.size.x * geometry.size.y * channels;
    Pinned<std::uint8_t> pixels = pinned<std::uint8_t>(context_, bytes);
    std::memset(pixels.get(), 0, bytes);
    return {geometry, PixelType::uint8, channels, Device::cpu, std::move(pixels)};
  }

  void undistort(const Image& frame, const Undistortion& work) override {
    const std::uint8_t* pixels = frame.device() == Device::cuda ? frame.data<std::uint8_t>() : upload(frame);
    const dim3 tile(kTileColumns, kTileRows);
    const dim3 tiles(divide_up(work.columns, kTileColumns), divide_up(work.rows, kTileRows));
    launch(context_, "taking a frame's luminance", average_blocks, {tiles, tile}, work, pixels);
    launch(context_, "undistorting a frame", undistort_rows,
           {kThumbnailSize, dim3(kViewSize, kThumbnailBlock)}, work, thumbnail_.get());
    constexpr int kSquares = kViewSize / kHalvedTile;
    launch(context_, "halving a frame", halve_levels,
           {dim3(kSquares, kSquares), dim3(patch_side(1), patch_side(1))}, work.pyramid);
  }

  void unroll(const Unrolling& work) override {
    const dim3 tiles(work.shape.columns / kTileColumns, work.shape.rows / kTileRows,
                     work.has_previous ? 1 : 2);
    launch(context_, "unrolling the wall", unroll_tiles, {tiles, dim3(kHaloColumns, kHaloRows)}, work);
  }

  void correlate(const Unrolling& work) override {
    const StripShape& shape = work.shape;
    launch(context_, "correlating the strips", correlate_cells,
           {dim3(shape.sectors(), shape.rows / shape.cell_rows), kCellThreads}, work,
           peaks_.get() + work.first_peak);
  }

  void wait() override { context_.synchronize(); }
  const float* thumbnail() const override { return thumbnail_.get(); }
  const Peak* peaks() const override { return peaks_.get(); }

 private:
  const std::uint8_t* upload(const Image& frame) {
    const cudaStream_t stream = stream_of(context_);
    const auto* source = frame.data<std::uint8_t>();
    cudaPointerAttributes memory{};
    check_cuda(cudaPointerGetAttributes(&memory, source), "looking at a frame's memory");
    if (memory.type != cudaMemoryTypeHost) {
      // The driver would stage pageable memory on one thread, which takes longer than all the rest.
      parallel_for(
          context_, static_cast<Index>(frame.byte_count()), Index{1} << 17,
          [&](Index begin, Index end) { std::memcpy(staging_.get() + begin, source + begin, end - begin); });
      source = staging_.get();
    }
    check_cuda(cudaMemcpyAsync(frame_.data(), source, frame.byte_count(), cudaMemcpyHostToDevice, stream),
               "uploading a frame");
    return frame_.data();
  }

  Context context_;
  Buffer<std::uint8_t> frame_;
  Pinned<std::uint8_t> staging_;
  Pinned<float> thumbnail_;
  Pinned<Peak> peaks_;
};

}  // namespace

std::unique_ptr<TrackerBackend> make_tracker_backend_cuda(const Context& context, const Camera& camera) {
  return std::make_unique<CudaTracker>(context, camera);
}

}  // namespace tubula::tracking
