// One cooperative launch packs, thins and unpacks all pictures. A block takes a tile through a round of
// passes in shared memory. What is wrong at the tile's edge spreads one pixel a pass, so its core stays
// exact, and cores are exchanged only between rounds.

#include <cooperative_groups.h>

#include <algorithm>

#include "tubula/centerline/zhang_suen/backend.hpp"
#include "tubula/centerline/zhang_suen/lanes.hpp"
#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"

namespace tubula {
namespace {

using Bits = std::uint32_t;

// A warp has as many lanes as a word has pixels, and as a tile's row has words.
constexpr int kWarps = 32;
constexpr int kRowsPerWarp = 2;
constexpr int kTileRows = kWarps * kRowsPerWarp;
constexpr int kPassesPerRound = 16;
constexpr int kCoreRows = kTileRows - 2 * kPassesPerRound;
constexpr int kCoreWords = kWarp - 2;
static_assert(kPassesPerRound % 2 == 0 && kPassesPerRound % kRowsPerWarp == 0 && kCoreRows == kWarps);

struct Picture {
  ZhangSuenJob job;
  Index row_words;
  Index tiles_across;
  Index first_word;
  Index first_tile;
};

struct Work {
  const Picture* pictures;
  Index picture_count;
  Index tile_count;
  Bits* words;  ///< Two copies, which rounds write in turn.
  Index word_count;
  int* last_busy_round;

  __device__ Bits* written_in(int round) const { return words + round % 2 * word_count; }
};

/// A tile as one thread sees it.
struct Tile {
  Picture picture;
  Index core_row;
  Index first_column;  ///< In words. It is the one before the core.

  __device__ Tile(const Work& work, Index number) {
    Index low = 0;
    for (Index high = work.picture_count; high - low > 1;) {
      const Index middle = (low + high) / 2;
      (work.pictures[middle].first_tile <= number ? low : high) = middle;
    }
    picture = work.pictures[low];
    core_row = (number - picture.first_tile) / picture.tiles_across * kCoreRows;
    first_column = (number - picture.first_tile) % picture.tiles_across * kCoreWords - 1;
  }

  __device__ bool has_row(Index y) const { return y >= 0 && y < picture.job.height; }
  __device__ Index column() const { return first_column + threadIdx.x; }
  __device__ bool has_word(Index y) const {
    return has_row(y) && column() >= 0 && column() < picture.row_words;
  }
  __device__ Index word(Index y) const { return picture.first_word + y * picture.row_words + column(); }
};

__device__ bool in_core_column() {
  return threadIdx.x >= 1 && threadIdx.x <= kCoreWords;
}

/// The whole warp reads a row of the tile, and each thread gets its word.
__device__ Bits pack_row(const Tile& tile, Index y) {
  if (!tile.has_row(y)) return 0;
  const ZhangSuenJob& job = tile.picture.job;
  const Index first_x = tile.first_column * kWarp + threadIdx.x;
  const int remaining = static_cast<int>(min(job.width - first_x, Index{kWarp * kWarp}));
  const std::uint8_t* source = job.mask + y * job.width + first_x;
  std::uint8_t pixels[kWarp];
#pragma unroll
  for (int k = 0; k < kWarp; ++k)
    pixels[k] = (k > 0 || first_x >= 0) && k * kWarp < remaining ? source[k * kWarp] : 0;
  Bits own = 0;
#pragma unroll
  for (int k = 0; k < kWarp; ++k) {
    const Bits word = __ballot_sync(~0U, pixels[k] != 0);
    if (k == threadIdx.x) own = word;
  }
  return own;
}

__device__ void unpack_core(const Tile& tile, const Bits* words) {
  const Index y = tile.core_row + threadIdx.y;
  if (!tile.has_row(y)) return;
  const ZhangSuenJob& job = tile.picture.job;
  const Bits own = tile.has_word(y) ? words[tile.word(y)] : 0;
#pragma unroll 6
  for (int k = 1; k <= kCoreWords; ++k) {
    const Bits word = __shfl_sync(~0U, own, k);
    const Index x = (tile.first_column + k) * kWarp + threadIdx.x;
    if (x < job.width) job.skeleton[y * job.width + x] = word >> threadIdx.x & 1;
  }
}

/// A tile in a frame of zeros.
using Sheet = Bits[kTileRows + 2][kWarp + 2];

/// Runs one round on the thread's words. Returns whether the last two passes changed one of them.
__device__ bool run_passes(Sheet* sheets, Bits (&own)[kRowsPerWarp]) {
  const unsigned top = threadIdx.y * kRowsPerWarp;
  int last_own_change = -1;
  int last_change = -1;
  for (int pass = 0; pass < kPassesPerRound; ++pass) {
    Sheet& sheet = sheets[pass % 2];
#pragma unroll
    for (int k = 0; k < kRowsPerWarp; ++k) sheet[top + k + 1][threadIdx.x + 1] = own[k];
    if (__syncthreads_or(last_own_change == pass - 1) != 0) last_change = pass - 1;
    if (last_change < pass - 2) break;

    scalar::BitRow<Bits> rows[kRowsPerWarp + 2];
#pragma unroll
    for (int k = 0; k < kRowsPerWarp + 2; ++k) {
      const Bits* words = &sheet[top + k][threadIdx.x];
      rows[k] = {__funnelshift_l(words[0], words[1], 1), words[1], __funnelshift_r(words[1], words[2], 1)};
    }
#pragma unroll
    for (int k = 0; k < kRowsPerWarp; ++k) {
      const Bits deleted = scalar::zhang_suen_deletions(rows[k], rows[k + 1], rows[k + 2], pass % 2 == 1);
      own[k] ^= deleted;
      if (deleted != 0) last_own_change = pass;
    }
  }
  return last_own_change >= kPassesPerRound - 2;
}

__device__ void thin_tile(const Work& work, const Tile& tile, int round, Sheet* sheets) {
  const Index top = tile.core_row - kPassesPerRound + threadIdx.y * kRowsPerWarp;
  Bits own[kRowsPerWarp];
#pragma unroll
  for (int k = 0; k < kRowsPerWarp; ++k) {
    if (round == 1) {
      own[k] = pack_row(tile, top + k);
    } else {
      own[k] = tile.has_word(top + k) ? work.written_in(round - 1)[tile.word(top + k)] : 0;
    }
  }
  __syncthreads();
  const bool busy = run_passes(sheets, own);
  if (!in_core_column() || top < tile.core_row || top >= tile.core_row + kCoreRows) return;
#pragma unroll
  for (int k = 0; k < kRowsPerWarp; ++k) {
    if (tile.has_word(top + k)) work.written_in(round)[tile.word(top + k)] = own[k];
  }
  if (busy) *work.last_busy_round = round;
}

__global__ void __launch_bounds__(kWarp* kWarps, 1) zhang_suen_kernel(const Work work) {
  __shared__ Sheet sheets[2];
  for (unsigned y = threadIdx.y; y < 2 * (kTileRows + 2); y += kWarps) {
    for (unsigned x = threadIdx.x; x < kWarp + 2; x += kWarp) sheets[y % 2][y / 2][x] = 0;
  }
  int round = 0;
  do {
    ++round;
    for (Index tile = blockIdx.x; tile < work.tile_count; tile += gridDim.x) {
      thin_tile(work, Tile(work, tile), round, sheets);
    }
    cooperative_groups::this_grid().sync();
    // A faster block may already have written the next round's number.
  } while (*static_cast<volatile int*>(work.last_busy_round) >= round);
  for (Index tile = blockIdx.x; tile < work.tile_count; tile += gridDim.x) {
    unpack_core(Tile(work, tile), work.written_in(round));
  }
}

}  // namespace

void zhang_suen_cuda(const Context& context, const std::vector<ZhangSuenJob>& jobs) {
  std::vector<Picture> pictures;
  Index words = 0;
  Index tiles = 0;
  for (const ZhangSuenJob& job : jobs) {
    const Index row_words = divide_up(job.width, kWarp);
    pictures.push_back({job, row_words, divide_up(row_words, kCoreWords), words, tiles});
    words += row_words * job.height;
    tiles += pictures.back().tiles_across * divide_up(job.height, kCoreRows);
  }
  const Buffer<Picture> table(context, pictures);
  const Buffer<Bits> storage(context, 2 * words);
  const Buffer<int> last_busy_round(context, 1, Fill::zeros);
  Work work{table.data(), table.size(), tiles, storage.data(), words, last_busy_round.data()};
  const Index blocks = std::min<Index>(context.state()->gpu->multiprocessors(), tiles);
  void* arguments[] = {&work};
  check_cuda(cudaLaunchCooperativeKernel(zhang_suen_kernel, static_cast<unsigned>(blocks),
                                         dim3(kWarp, kWarps), arguments, 0, stream_of(context)),
             "Zhang-Suen thinning");
}

}  // namespace tubula
