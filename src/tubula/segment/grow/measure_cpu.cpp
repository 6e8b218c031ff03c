#include "tubula/segment/grow/backend.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <type_traits>

#include "tubula/compute/grid.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/segment/grow/measure_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/segment/grow/lanes.hpp"

TUBULA_LANES_BEGIN

constexpr int kSlotsAhead = 6;
constexpr Index kCacheLine = 64;

/// The measures of one row of an image.
template <class T>
class RowMeasures {
 public:
  RowMeasures(const FloodJob& job, const T* voxels, Index y, Index z)
      : per_difference_(job.per_difference),
        width_(job.region.size.x),
        tests_gradient_(job.admission.test == Admission::Test::gradient) {
    const Index3& size = job.region.size;
    row_ = voxels + (z * size.y + y) * size.x;
    above_ = y > 0 ? row_ - size.x : row_;
    below_ = y + 1 < size.y ? row_ + size.x : row_;
    before_ = z > 0 ? row_ - size.x * size.y : row_;
    behind_ = z + 1 < size.z ? row_ + size.x * size.y : row_;
  }

  /// Lanes past the row's end hold no more than its last voxel's measure.
  TUBULA_LANE_FUNCTION Lane measures(Index x) const {
    return x > 0 && x + kLanes < width_ ? measures<false>(x) : measures<true>(x);
  }

  template <bool kNearEnd>
  TUBULA_LANE_FUNCTION Lane values(const T* row, Index x) const {
    if (!kNearEnd || (x >= 0 && x + kLanes <= width_)) return widened(row + x);
    T repeated[kLanes];
    for (Index lane = 0; lane < kLanes; ++lane)
      repeated[lane] = row[std::clamp<Index>(x + lane, 0, width_ - 1)];
    return widened(repeated);
  }

  TUBULA_LANE_FUNCTION float value(Index x) const { return GetLane(values<true>(row_, x)); }

 private:
  static TUBULA_LANE_FUNCTION Lane widened(const T* source) {
    if constexpr (std::is_same_v<T, float>) {
      return finite_or_zero(load(source));
    } else if constexpr (std::is_same_v<T, std::int32_t>) {
      return hn::ConvertTo(LaneTag(), hn::LoadU(hn::RebindToSigned<LaneTag>(), source));
    } else {
      const auto narrow = hn::LoadU(hn::Rebind<T, LaneTag>(), source);
      return hn::ConvertTo(LaneTag(), hn::PromoteTo(hn::RebindToSigned<LaneTag>(), narrow));
    }
  }

  template <bool kNearEnd>
  TUBULA_LANE_FUNCTION Lane measures(Index x) const {
    if (!tests_gradient_) return values<kNearEnd>(row_, x);
    return squared_gradient(values<kNearEnd>(row_, x + 1) - values<kNearEnd>(row_, x - 1),
                            values<kNearEnd>(below_, x) - values<kNearEnd>(above_, x),
                            values<kNearEnd>(behind_, x) - values<kNearEnd>(before_, x), per_difference_);
  }

  Vec3f per_difference_;
  Index width_;
  bool tests_gradient_;
  const T* row_;
  const T* above_;
  const T* below_;
  const T* before_;
  const T* behind_;
};

template <class T>
float steepest_of(const FloodJob& job, const T* voxels, Index first_row, Index end_row) {
  const Index3& size = job.region.size;
  Lane steepest = Splat(0);
  for (Index row = first_row; row < end_row; ++row) {
    const RowMeasures<T> measures(job, voxels, row % size.y, row / size.y);
    for (Index x = 0; x < size.x; x += kLanes) steepest = Max(steepest, measures.measures(x));
  }
  return GetLane(hn::MaxOfLanes(LaneTag(), steepest));
}

template <class T>
void test_words(const FloodJob& job, const T* voxels, const Passing& passing, int tile, Word* admitted) {
  const Index3 first = job.tiles.first_place(tile);
  for (int slot = 0; slot < kTileWords; ++slot) {
    const Index3 place = first + job.tiles.within_tile(slot).as<Index>();
    admitted[slot] = 0;
    if (!job.tiles.holds(place)) continue;
    const RowMeasures<T> row(job, voxels, place.y, place.z);
    const Index x = place.x * kWordBits;
    // A tile's rows are too short and too far apart for the processor to foresee.
    const Index3 ahead = first + job.tiles.within_tile((slot + kSlotsAhead) % kTileWords).as<Index>();
    if (job.tiles.holds(ahead)) {
      const Grid<const T> image{voxels, job.region.size};
      const Index end = std::min((ahead.x + 1) * kWordBits, image.size.x);
      for (Index i = ahead.x * kWordBits; i < end; i += kCacheLine / sizeof(T))
        hwy::Prefetch(&image(i, ahead.y, ahead.z));
    }
    const int count = static_cast<int>(std::min<Index>(kWordBits, job.region.size.x - x));
    Word word = 0;
    for (int bit = 0; bit < count; bit += kLanes) {
      const Lane measures = row.measures(x + bit);
      Word part = 0;
      hn::StoreMaskBits(LaneTag(), And(measures >= Splat(passing.low), measures <= Splat(passing.high)),
                        reinterpret_cast<std::uint8_t*>(&part));
      word |= part << bit;
    }
    admitted[slot] = word & bits_through(count - 1) & within_reach(job.admission.reach, place);
  }
}

template <class T>
void measure_voxel(const FloodJob& job, const T* voxels, FloodSeed& seed) {
  const RowMeasures<T> row(job, voxels, seed.voxel.y, seed.voxel.z);
  seed.value = row.value(seed.voxel.x);
  seed.measure = GetLane(row.measures(seed.voxel.x));
}

float steepest_in_rows(const FloodJob& job, Index begin, Index end) {
  return visit_voxels(job, [&](const auto* voxels) { return steepest_of(job, voxels, begin, end); });
}

void test_flood_tile(const FloodJob& job, const Passing& passing, int tile, Word* admitted) {
  visit_voxels(job, [&](const auto* voxels) { test_words(job, voxels, passing, tile, admitted); });
}

void measure_flood_seed(const FloodJob& job, FloodSeed& seed) {
  visit_voxels(job, [&](const auto* voxels) { measure_voxel(job, voxels, seed); });
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(steepest_in_rows);
HWY_EXPORT(test_flood_tile);
HWY_EXPORT(measure_flood_seed);

float steepest_gradient_cpu(const Context& context, const FloodJob& job) {
  const Index3& size = job.region.size;
  const Index piece = divide_up(Index{1} << 19, size.x);
  std::vector<float> steepest(divide_up(size.y * size.z, piece));
  parallel_for(context, size.y * size.z, piece, [&](Index begin, Index end) {
    steepest[begin / piece] = HWY_DYNAMIC_DISPATCH(steepest_in_rows)(job, begin, end);
  });
  return std::ranges::max(steepest);
}

void test_tile_cpu(const FloodJob& job, const Passing& passing, int tile, Word* admitted) {
  HWY_DYNAMIC_DISPATCH(test_flood_tile)(job, passing, tile, admitted);
}

void measure_seed_cpu(const FloodJob& job, FloodSeed& seed) {
  HWY_DYNAMIC_DISPATCH(measure_flood_seed)(job, seed);
}

}  // namespace tubula
#endif
