// Five launches make the view, and two more each pass. Results are written straight to pinned host memory.

#include <cstring>

#include "tubula/compute/cuda.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/navigate/strips_lanes.hpp"
#include "tubula/navigate/tracker_backend.hpp"

namespace tubula::tracking {
namespace {

namespace views = scalar::views;
namespace strips = scalar::strips;

constexpr int kTileColumns = 32;
constexpr int kTileRows = 8;
constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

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

__global__ void halve_level(float* pyramid, int level) {
  const int size = kViewSize >> level;
  const int x = blockIdx.x * kTileColumns + threadIdx.x;
  const int y = blockIdx.y * kTileRows + threadIdx.y;
  pyramid[level_start(level) + y * size + x] =
      views::halved(pyramid + level_start(level - 1), 2 * size, x, y);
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
  const float detail = strips::detail_of(samples[y + kMeanReach][x + kMeanReach], sum, count);
  float* target = (current ? work.current_strip : work.previous_strip) + shape.offset(column, row);
  *target = detail;
  if (column < kMargin) target[shape.columns] = detail;
  if (column >= shape.columns - kMargin) target[-shape.columns] = detail;
}

constexpr int kMostShifts = 16;
constexpr int kMostCellRows = 16;
/// The threads that share one shift's sums, each for every fourth column. They are neighbours in a warp.
constexpr int kPartners = 4;
constexpr int kWindowSide = 32;
static_assert(kCoarseStrip.shifts() <= kMostShifts && kFineStrip.cell_rows <= kMostCellRows);

__device__ float partners_sum(float value) {
  value += __shfl_xor_sync(kWholeWarp, value, 1);
  return value + __shfl_xor_sync(kWholeWarp, value, 2);
}

/// A block finds one cell's peak among all its shifts.
__global__ void __launch_bounds__(1024) correlate_cells(Unrolling work, Peak* peaks) {
  __shared__ float previous[kMostCellRows][kCellColumns];
  __shared__ float current[kWindowSide][kWindowSide];
  __shared__ float scores[kMostShifts * kMostShifts];
  __shared__ unsigned best;
  const StripShape shape = work.shape;
  const int thread = threadIdx.x;
  const int corner = shape.offset(blockIdx.x * kCellColumns, blockIdx.y * shape.cell_rows);
  for (int i = thread; i < shape.cell_rows * kCellColumns; i += blockDim.x) {
    previous[i / kCellColumns][i % kCellColumns] =
        work.previous_strip[corner + i / kCellColumns * shape.stride() + i % kCellColumns];
  }
  const float* window = work.current_strip + corner - shape.reach * (shape.stride() + 1);
  for (int i = thread; i < (shape.cell_rows + 2 * shape.reach) * kWindowSide; i += blockDim.x)
    current[i / kWindowSide][i % kWindowSide] = window[i / kWindowSide * shape.stride() + i % kWindowSide];
  if (thread == 0) best = 0;
  __syncthreads();

  // Spare threads repeat the last shift, which keeps their warp whole.
  const int count = shape.shifts() * shape.shifts();
  const int shift = min(thread / kPartners, count - 1);
  const int x = shift % shape.shifts();
  const int y = shift / shape.shifts();
  Overlap sums;
  for (int row = 0; row < shape.cell_rows; ++row) {
    for (int i = 0; i < kCellColumns / kPartners; ++i) {
      const int column = i * kPartners + thread % kPartners;
      const float a = previous[row][column];
      const float b = current[y + row][x + column];
      if (a == 0 || b == 0) continue;
      sums = {sums.products + a * b, sums.previous_squares + a * a, sums.current_squares + b * b,
              sums.samples + 1};
    }
  }
  sums = {partners_sum(sums.products), partners_sum(sums.previous_squares),
          partners_sum(sums.current_squares), partners_sum(sums.samples)};
  const float score =
      strips::score_of(shape, sums.products, sums.previous_squares, sums.current_squares, sums.samples);
  const bool leads = thread == shift * kPartners;
  if (leads) scores[shift] = score;

  // The merit in fixed point, above the shift's number: of equals, the first wins.
  const float merit = score - handicap(shape, x - shape.reach, y - shape.reach);
  const unsigned rank = static_cast<unsigned>((merit + 2) * (1 << 22)) << 8 | (255 - shift);
  unsigned warp_best = rank;
  for (int step = kPartners; step < 32; step *= 2)
    warp_best = max(warp_best, __shfl_xor_sync(kWholeWarp, warp_best, step));
  if (thread % 32 == 0) atomicMax(&best, warp_best);
  __syncthreads();
  if (leads && rank == best)
    peaks[blockIdx.y * gridDim.x + blockIdx.x] = peak_at(shape, scores, shape.shifts(), x, y, sums);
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
        peaks_(pinned<Peak>(context, kFineStrip.cells())) {}

  void undistort(const Image& frame, const Undistortion& work) override {
    const std::uint8_t* pixels = frame.device() == Device::cuda ? frame.data<std::uint8_t>() : upload(frame);
    const dim3 tile(kTileColumns, kTileRows);
    const dim3 tiles(divide_up(work.columns, kTileColumns), divide_up(work.rows, kTileRows));
    launch(context_, "taking a frame's luminance", average_blocks, {tiles, tile}, work, pixels);
    launch(context_, "undistorting a frame", undistort_rows,
           {kThumbnailSize, dim3(kViewSize, kThumbnailBlock)}, work, thumbnail_.get());
    for (int level = 1; level < kLevels; ++level) {
      const int size = kViewSize >> level;
      launch(context_, "halving a frame", halve_level, {dim3(size / kTileColumns, size / kTileRows), tile},
             work.pyramid, level);
    }
  }

  void unroll(const Unrolling& work) override {
    const dim3 tiles(work.shape.columns / kTileColumns, work.shape.rows / kTileRows,
                     work.has_previous ? 1 : 2);
    launch(context_, "unrolling the wall", unroll_tiles, {tiles, dim3(kHaloColumns, kHaloRows)}, work);
  }

  void correlate(const Unrolling& work) override {
    const StripShape& shape = work.shape;
    const auto threads =
        static_cast<unsigned>(divide_up(kPartners * shape.shifts() * shape.shifts(), 32) * 32);
    launch(context_, "correlating the strips", correlate_cells,
           {dim3(shape.sectors(), shape.rows / shape.cell_rows), threads}, work, peaks_.get());
  }

  void wait() override { context_.synchronize(); }
  const float* thumbnail() const override { return thumbnail_.get(); }
  const Peak* peaks() const override { return peaks_.get(); }

 private:
  /// The driver would stage pageable memory on one thread, which takes longer than all the rest.
  const std::uint8_t* upload(const Image& frame) {
    const auto* source = frame.data<std::uint8_t>();
    parallel_for(
        context_, static_cast<Index>(frame.byte_count()), Index{1} << 17,
        [&](Index begin, Index end) { std::memcpy(staging_.get() + begin, source + begin, end - begin); });
    check_cuda(cudaMemcpyAsync(frame_.data(), staging_.get(), frame.byte_count(), cudaMemcpyHostToDevice,
                               stream_of(context_)),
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
