#include <hwy/cache_control.h>

#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/navigate/track/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/navigate/track/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/navigate/track/strips_lanes.hpp"

TUBULA_LANES_BEGIN

using namespace tracking;
using ByteTag = hn::Rebind<std::uint8_t, LaneTag>;

TUBULA_LANE_FUNCTION Lane floats_of(hn::Vec<ByteTag> bytes) {
  return hn::ConvertTo(LaneTag(), hn::PromoteTo(hn::RebindToSigned<LaneTag>(), bytes));
}

TUBULA_LANE_FUNCTION Lane frame_luminance(const std::uint8_t* pixels, int channels) {
  if (channels == 1) return floats_of(hn::LoadU(ByteTag(), pixels));
  hn::Vec<ByteTag> red;
  hn::Vec<ByteTag> green;
  hn::Vec<ByteTag> blue;
  hn::LoadInterleaved3(ByteTag(), pixels, red, green, blue);
  return views::luminance_of(floats_of(red), floats_of(green), floats_of(blue));
}

void average_blocks(Undistortion work, const std::uint8_t* frame, Index begin, Index end) {
  const int block = work.block;
  const Index row_bytes = Index{work.width} * work.channels;
  const Lane share = Splat(1 / static_cast<float>(block * block));
  const auto firsts = rays::to_offsets(hn::Iota(LaneTag(), 0), block);
  std::vector<float> sums(work.width);
  for (Index row = begin; row < end; ++row) {
    float* target = work.luminance + row * work.columns;
    // The last vector of a row overlaps the one before it.
    for (Index next = 0; next < work.width; next += kLanes) {
      const Index x = std::min(next, work.width - kLanes);
      Lane sum = Splat(0);
      for (Index y = row * block; y < (row + 1) * block; ++y) {
        const std::uint8_t* pixels = frame + y * row_bytes + x * work.channels;
        if (row + 1 < work.rows) hwy::Prefetch(pixels + block * row_bytes);
        sum += frame_luminance(pixels, work.channels);
      }
      store(sum * share, (block == 1 ? target : sums.data()) + x);
    }
    for (Index next = 0; block > 1 && next < work.columns; next += kLanes) {
      const Index x = std::min(next, work.columns - kLanes);
      Lane sum = Splat(0);
      Lane odd = Splat(0);
      if (block == 2) views::load_pairs(&sums[2 * x], sum, odd);
      for (int i = 0; block > 2 && i < block; ++i) sum += rays::gather(&sums[x * block + i], firsts);
      store(sum + odd, target + x);
    }
  }
}

/// `begin` and `end` are rows of the thumbnail.
void undistort_rows(Undistortion work, float* thumbnail, Index begin, Index end) {
  const float black = views::black_level(work);
  for (Index row = begin; row < end; ++row) {
    float sums[kViewSize] = {};
    for (Index y = row * kThumbnailBlock; y < (row + 1) * kThumbnailBlock; ++y) {
      for (int x = 0; x < kViewSize; x += kLanes) {
        const Lane value = views::undistorted(work, black, y * kViewSize + x);
        store(value, work.pyramid + level_start(0) + y * kViewSize + x);
        store(load(sums + x) + Abs(value), sums + x);
      }
    }
    static_assert(kThumbnailBlock == 4);
    for (int x = 0; x < kThumbnailSize; ++x) {
      const float* run = sums + 4 * x;
      thumbnail[row * kThumbnailSize + x] = (run[0] + run[1] + run[2] + run[3]) / 16;
    }
  }
}

void halve_levels(float* pyramid) {
  for (int level = 1; level < kLevels; ++level) {
    const int size = kViewSize >> level;
    const float* source = pyramid + level_start(level - 1);
    float* target = pyramid + level_start(level);
    for (int y = 0; y < size; ++y) {
      for (int x = 0; x < size; x += kLanes)
        store(views::halved(source, 2 * size, x, y), target + y * size + x);
    }
  }
}

/// Repeats `count` values of a closed row before its start and after its end.
TUBULA_LANE_FUNCTION void wrap(float* row, int columns, int count) {
  std::copy_n(row + columns - count, count, row - count);
  std::copy_n(row, count, row + columns);
}

/// `begin` and `end` count the two strips' rows together with those that the local mean needs around them.
void sample_rows(Unrolling work, float* samples, Index begin, Index end) {
  const int columns = work.shape.columns;
  const int rows = work.shape.rows + 2 * kMeanReach;
  for (Index row = begin; row < end; ++row) {
    const StripRow place = work.rows[row % rows];
    for (int x = 0; x < columns; x += kLanes) {
      store(strips::unrolled(work, row >= rows, place, load(work.columns + x),
                             load(work.columns + columns + x)),
            samples + row * columns + x);
    }
  }
}

void remove_local_mean(StripShape shape, const float* samples, float* strip) {
  constexpr int kSide = 2 * kMeanReach + 1;
  float sums[kFineStrip.columns + 2 * kMeanReach];
  float counts[kFineStrip.columns + 2 * kMeanReach];
  float middles[kFineStrip.columns + 2];
  for (int row = 0; row < shape.rows; ++row) {
    for (int x = 0; x < shape.columns; x += kLanes) {
      Lane sum = Splat(0);
      Lane count = Splat(0);
      for (int i = 0; i < kSide; ++i) {
        const Lane value = load(samples + (row + i) * shape.columns + x);
        sum += value;
        count += Min(value, Splat(1));
      }
      store(sum, sums + kMeanReach + x);
      store(count, counts + kMeanReach + x);
      const float* middle = samples + (row + kMeanReach) * shape.columns + x;
      store(strips::smoothed(load(middle - shape.columns), load(middle), load(middle + shape.columns)),
            middles + 1 + x);
    }
    wrap(middles + 1, shape.columns, 1);
    wrap(sums + kMeanReach, shape.columns, kMeanReach);
    wrap(counts + kMeanReach, shape.columns, kMeanReach);
    float* target = strip + shape.offset(0, row);
    for (int x = 0; x < shape.columns; x += kLanes) {
      Lane sum = Splat(0);
      Lane count = Splat(0);
      for (int i = 0; i < kSide; ++i) {
        sum += load(sums + x + i);
        count += load(counts + x + i);
      }
      const Lane value = strips::smoothed(load(middles + x), load(middles + x + 1), load(middles + x + 2));
      store(strips::detail_of(value, sum, count), target + x);
    }
    wrap(target, shape.columns, kMargin);
  }
}

/// The whole shift with the highest merit. The lanes hold the shifts round the strip.
template <const StripShape& kShape>
Peak best_shift(const float* previous, const float* current) {
  constexpr int kShifts = kShape.shifts();
  constexpr int kStride = kShape.stride();
  constexpr int kPadded = (kShifts + kLanes - 1) / kLanes * kLanes;
  const float* window = current - kShape.reach * (kStride + 1);
  Lane own_squares = Splat(0);
  for (int row = 0; row < kShape.cell_rows; ++row) {
    for (int x = 0; x < kCellColumns; x += kLanes)
      own_squares =
          MulAdd(load(previous + row * kStride + x), load(previous + row * kStride + x), own_squares);
  }
  own_squares = SumOfLanes(LaneTag(), own_squares);
  if (GetLane(own_squares) == 0) return {};

  float column_squares[kShifts][kCellColumns + kPadded];
  for (int y = 0; y < kShifts; ++y) {
    for (int x = 0; x < kCellColumns + kPadded; x += kLanes) {
      Lane sum = Splat(0);
      for (int row = y; row < y + kShape.cell_rows; ++row)
        sum = MulAdd(load(window + row * kStride + x), load(window + row * kStride + x), sum);
      store(sum, &column_squares[y][x]);
    }
  }

  Lane highest = Splat(-2);
  Lane best = Splat(0);
  for (int x = 0; x < kShifts; x += kLanes) {
    Lane products[kShifts];
    std::fill_n(products, kShifts, Splat(0));
    // Each row of the window is loaded once, for all the cell's rows that meet it.
    for (int column = 0; column < kCellColumns; ++column) {
#pragma GCC unroll 32
      for (int row = 0; row < kShape.cell_rows + kShifts - 1; ++row) {
        const Lane seen = load(window + row * kStride + column + x);
#pragma GCC unroll 16
        for (int y = 0; y < kShifts; ++y) {
          if (row >= y && row - y < kShape.cell_rows)
            products[y] = MulAdd(Splat(previous[(row - y) * kStride + column]), seen, products[y]);
        }
      }
    }
    const Lane shift = hn::Iota(LaneTag(), x);
    for (int y = 0; y < kShifts; ++y) {
      Lane squares = Splat(0);
      for (int column = 0; column < kCellColumns; ++column) squares += load(&column_squares[y][x + column]);
      const Lane merit = strips::penalised_score(kShape, shift - Splat(kShape.reach), Splat(y - kShape.reach),
                                                 products[y], own_squares, squares);
      const LaneMask better = And(merit > highest, shift < Splat(kShifts));
      highest = IfThenElse(better, merit, highest);
      best = IfThenElse(better, shift + Splat(y * kShifts), best);
    }
  }
  const Lane tops = IfThenElse(highest == MaxOfLanes(LaneTag(), highest), best, Splat(kShifts * kShifts));
  const int number = static_cast<int>(GetLane(MinOfLanes(LaneTag(), tops)));
  return {number % kShifts - kShape.reach, number / kShifts - kShape.reach};
}

struct Total {
  float operator()(Lane sum) const { return GetLane(SumOfLanes(LaneTag(), sum)); }
};

/// The lanes hold the cell's columns. `step` is an offset in the strips.
Correlation correlation_at(const StripShape& shape, const float* previous, const float* current, int step) {
  strips::Overlap sums{};
  for (const int back : {0, step}) {
    for (int row = 0; row < shape.cell_rows; ++row) {
      for (int x = 0; x < kCellColumns; x += kLanes) {
        const int at = row * shape.stride() + x - back;
        strips::add_pair(sums, load(previous + at), load(current + at + step));
      }
    }
  }
  return strips::correlation_of(sums, Total());
}

void correlate_cells(Unrolling work, Peak* peaks, Index begin, Index end) {
  const StripShape shape = work.shape;
  for (Index cell = begin; cell < end; ++cell) {
    const int corner =
        shape.offset(cell % shape.sectors() * kCellColumns, cell / shape.sectors() * shape.cell_rows);
    const float* previous = work.previous_strip + corner;
    const float* current = work.current_strip + corner;
    Peak& peak = peaks[cell] = shape.columns == kFineStrip.columns
                                   ? best_shift<kFineStrip>(previous, current)
                                   : best_shift<kCoarseStrip>(previous, current);
    current += peak.row * shape.stride() + peak.column;
    for (int i = 0; i < 9; ++i) {
      const Correlation found =
          correlation_at(shape, previous, current, (i / 3 - 1) * shape.stride() + i % 3 - 1);
      peak.scores[i] = found.score;
      if (i != 4) continue;
      peak.samples = found.samples;
      peak.variance = found.variance;
    }
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(average_blocks);
HWY_EXPORT(undistort_rows);
HWY_EXPORT(halve_levels);
HWY_EXPORT(sample_rows);
HWY_EXPORT(remove_local_mean);
HWY_EXPORT(correlate_cells);

namespace {

using namespace tracking;

class CpuTracker final : public TrackerBackend {
 public:
  explicit CpuTracker(Context context) : context_(std::move(context)) {}

  Image make_frame(const Geometry& geometry, int channels) const override {
    return {geometry, PixelType::uint8, channels};
  }

  void undistort(const Image& frame, const Undistortion& work) override {
    parallel_for(context_, work.rows, 32, [&](Index begin, Index end) {
      HWY_DYNAMIC_DISPATCH(average_blocks)(work, frame.data<std::uint8_t>(), begin, end);
    });
    parallel_for(context_, kThumbnailSize, 8, [&](Index begin, Index end) {
      HWY_DYNAMIC_DISPATCH(undistort_rows)(work, thumbnail_.data(), begin, end);
    });
    HWY_DYNAMIC_DISPATCH(halve_levels)(work.pyramid);
  }

  void unroll(const Unrolling& work) override {
    const Index rows = work.shape.rows + 2 * kMeanReach;
    const Index first = work.has_previous ? rows : 0;
    parallel_for(context_, 2 * rows - first, 24, [&](Index begin, Index end) {
      HWY_DYNAMIC_DISPATCH(sample_rows)(work, samples_.data(), first + begin, first + end);
    });
    if (!work.has_previous)
      HWY_DYNAMIC_DISPATCH(remove_local_mean)(work.shape, samples_.data(), work.previous_strip);
    HWY_DYNAMIC_DISPATCH(remove_local_mean)
    (work.shape, &samples_[rows * work.shape.columns], work.current_strip);
  }

  void correlate(const Unrolling& work) override {
    parallel_for(context_, work.shape.cells(), 8, [&](Index begin, Index end) {
      HWY_DYNAMIC_DISPATCH(correlate_cells)(work, &peaks_[work.first_peak], begin, end);
    });
  }

  void wait() override {}
  const float* thumbnail() const override { return thumbnail_.data(); }
  const Peak* peaks() const override { return peaks_.data(); }

 private:
  Context context_;
  std::array<float, kThumbnailPixels> thumbnail_{};
  std::array<float, 2 * (kFineStrip.rows + 2 * kMeanReach) * kFineStrip.columns> samples_{};
  std::array<Peak, kMostPeaks> peaks_{};
};

}  // namespace

std::unique_ptr<TrackerBackend> tracking::make_tracker_backend_cpu(const Context& context,
                                                                   const Camera& /*camera*/) {
  return std::make_unique<CpuTracker>(context);
}

}  // namespace tubula
#endif
