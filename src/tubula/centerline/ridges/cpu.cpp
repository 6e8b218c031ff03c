#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "tubula/centerline/ridges/backend.hpp"
#include "tubula/compute/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/centerline/ridges/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

using IntTag = hn::ScalableTag<std::int32_t>;
using HalfTag = hn::Rebind<std::int16_t, IntTag>;
using ShortTag = hn::ScalableTag<std::int16_t>;
constexpr Index kShorts = hn::MaxLanes(ShortTag());

void round_piece(const float* source, Index begin, Index end, std::int16_t* target) {
  Index i = begin;
  for (; i + kLanes <= end; i += kLanes) {
    const Lane clamped = Min(Max(load(source + i), Splat(INT16_MIN)), Splat(INT16_MAX));
    hn::StoreU(hn::DemoteTo(HalfTag(), hn::NearestInt(clamped)), HalfTag(), target + i);
  }
  for (; i < end; ++i) target[i] = nearest_int16(source[i]);
}

/// The weights 1 2 1 on `at(-1)`, `at(0)` and `at(1)`.
template <class At>
HWY_INLINE auto binomial(const At& at) {
  const auto middle = at(0);
  return at(-1) + middle + middle + at(1);
}

/// `sums` has room for the row.
void smooth_row(const std::int16_t* source, Index width, Index slice, std::int32_t* sums,
                std::int16_t* target) {
  Index x = 0;
  for (; x + kLanes <= width; x += kLanes) {
    const auto sum = binomial([&](Index dz) HWY_ATTR {
      return binomial([&](Index dy) HWY_ATTR {
        return hn::PromoteTo(IntTag(), hn::LoadU(HalfTag(), source + x + dy * width + dz * slice));
      });
    });
    hn::StoreU(sum, IntTag(), sums + x);
  }
  for (; x < width; ++x) {
    sums[x] = binomial([&](Index dz) HWY_ATTR {
      return binomial([&](Index dy) HWY_ATTR { return source[x + dy * width + dz * slice]; });
    });
  }
  for (x = 2; x + kLanes < width; x += kLanes) {
    const auto sum = binomial([&](Index dx) HWY_ATTR { return hn::LoadU(IntTag(), sums + x + dx); });
    // A shift rounds down, and the method rounds towards zero.
    const auto bias = hn::And(hn::BroadcastSignBit(sum), hn::Set(IntTag(), kBinomialSum - 1));
    hn::StoreU(hn::DemoteTo(HalfTag(), hn::ShiftRight<6>(sum + bias)), HalfTag(), target + x);
  }
  for (; x + 1 < width; ++x)
    target[x] =
        static_cast<std::int16_t>(binomial([&](Index dx) HWY_ATTR { return sums[x + dx]; }) / kBinomialSum);
}

void smooth_rows(const Grid<const std::int16_t>& values, Index begin, Index end, std::int16_t* target) {
  const auto [width, height, depth] = values.size;
  std::vector<std::int32_t> sums(width);
  std::fill(target + begin * width, target + end * width, kUnsmoothed);
  for (Index row = begin; row < end; ++row) {
    if (is_smoothed(row % height, height) && is_smoothed(row / height, depth))
      smooth_row(values.data + row * width, width, width * height, sums.data(), target + row * width);
  }
}

HWY_INLINE auto between(hn::Vec<ShortTag> values, std::int16_t low, std::int16_t high) {
  return hn::And(values > hn::Set(ShortTag(), low), values < hn::Set(ShortTag(), high));
}

/// Writes the smoothed values that the band keeps, and a bit for each candidate. `begin` is a multiple of 64.
Index apply_band(const RidgeVolume& volume, RidgeBand band, Index begin, Index end, std::int16_t* banded,
                 std::uint64_t* candidates) {
  const std::int16_t* values = volume.values.data;
  const std::int16_t* smoothed = volume.smoothed;
  Index count = 0;
  for (Index first = begin; first < end; first += 64) {
    const Index last = std::min(first + 64, end);
    std::uint64_t word = 0;
    Index i = first;
    for (; i + kShorts <= last; i += kShorts) {
      const auto smooth = hn::LoadU(ShortTag(), smoothed + i);
      const auto inside = between(hn::LoadU(ShortTag(), values + i), band.low, band.high);
      const auto kept = hn::And(inside, smooth > hn::Set(ShortTag(), kUnsmoothed));
      hn::StoreU(hn::IfThenElseZero(kept, smooth), ShortTag(), banded + i);
      std::uint64_t bits = 0;
      hn::StoreMaskBits(ShortTag(), hn::And(inside, between(smooth, band.smoothed_low, band.smoothed_high)),
                        reinterpret_cast<std::uint8_t*>(&bits));
      word |= bits << (i - first);
    }
    for (; i < last; ++i) {
      banded[i] = band.keeps(values[i], smoothed[i]) ? smoothed[i] : std::int16_t{0};
      if (band.is_candidate(values[i], smoothed[i])) word |= std::uint64_t{1} << (i - first);
    }
    candidates[first / 64] = word;
    count += std::popcount(word);
  }
  return count;
}

/// Candidates that wait for their eigenvalues. Those are found for many at once.
class CrestBatch {
 public:
  CrestBatch(const RidgeVolume& volume, const std::int16_t* banded, Crest* crests, std::atomic<Index>& count)
      : row_(volume.row()), slice_(volume.slice()), banded_(banded), crests_(crests), count_(count) {}

  HWY_INLINE void offer(Index offset) {
    offsets_[size_] = offset;
    hessians_[size_] = whole_hessian(banded_ + offset, row_, slice_);
    size_ += curves_down_twice(hessians_[size_]) ? 1 : 0;
    if (size_ == kCapacity) flush();
  }

  HWY_FLATTEN void flush() {
    // With a row for each entry, the compiler turns the second loop into vector code.
    double entries[6][kCapacity];
    double roots[3][kCapacity];
    for (int i = 0; i < kCapacity; ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        entries[axis][i] = hessians_[i].diagonal()[axis];
        entries[3 + axis][i] = hessians_[i].mixed()[axis];
      }
    }
    for (int i = 0; i < kCapacity; ++i) {
      const Vec3 values = ascending_eigenvalues({entries[0][i], entries[1][i], entries[2][i]},
                                                {entries[3][i], entries[4][i], entries[5][i]});
      for (int rank = 0; rank < 3; ++rank) roots[rank][i] = values[rank];
    }
    Crest* target = crests_ + count_.fetch_add(size_);
    for (int i = 0; i < size_; ++i)
      target[i] = describe_crest(banded_, offsets_[i], row_, slice_, hessians_[i],
                                 {roots[0][i], roots[1][i], roots[2][i]});
    size_ = 0;
  }

 private:
  static constexpr int kCapacity = 128;
  Index row_;
  Index slice_;
  const std::int16_t* banded_;
  Crest* crests_;
  std::atomic<Index>& count_;
  int size_ = 0;
  Index offsets_[kCapacity]{};
  WholeHessian hessians_[kCapacity]{};
};

/// Appends the crests among the candidates of some words, and returns how many candidates it judged.
Index judge_candidates(const RidgeVolume& volume, const std::int16_t* banded, const std::uint64_t* candidates,
                       Index begin, Index end, Crest* crests, std::atomic<Index>& count) {
  CrestBatch batch(volume, banded, crests, count);
  Index judged = 0;
  for (Index word = begin; word < end; ++word) {
    for (std::uint64_t bits = candidates[word]; bits != 0; bits &= bits - 1) {
      const Index offset = word * 64 + std::countr_zero(bits);
      if (!volume.judges(offset)) continue;
      ++judged;
      batch.offer(offset);
    }
  }
  batch.flush();
  return judged;
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(round_piece);
HWY_EXPORT(smooth_rows);
HWY_EXPORT(apply_band);
HWY_EXPORT(judge_candidates);

constexpr Index kVoxelsPerPiece = Index{1} << 17;

void round_to_int16_cpu(const Context& context, const float* source, Index count, std::int16_t* target) {
  parallel_for(context, count, kVoxelsPerPiece, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(round_piece)(source, begin, end, target);
  });
}

void smooth_binomial_cpu(const Context& context, const Grid<const std::int16_t>& values,
                         std::int16_t* target) {
  parallel_for(context, values.size.y * values.size.z, divide_up(kVoxelsPerPiece, values.size.x),
               [&](Index begin, Index end) {
                 HWY_DYNAMIC_DISPATCH(smooth_rows)(values, begin, end, target);
               });
}

CrestList list_crests_cpu(const Context& context, const RidgeVolume& volume, const RidgeBand& band) {
  const Index voxels = volume.values.count();
  const Buffer<std::int16_t> banded(context, voxels);
  const Buffer<std::uint64_t> candidates(context, divide_up(voxels, 64));
  std::atomic<Index> most = 0;
  parallel_for(context, voxels, kVoxelsPerPiece, [&](Index begin, Index end) {
    most += HWY_DYNAMIC_DISPATCH(apply_band)(volume, band, begin, end, banded.data(), candidates.data());
  });
  const Buffer<Crest> crests(context, most);
  std::atomic<Index> count = 0;
  std::atomic<Index> judged = 0;
  parallel_for(context, candidates.size(), kVoxelsPerPiece / 64, [&](Index begin, Index end) {
    judged += HWY_DYNAMIC_DISPATCH(judge_candidates)(volume, banded.data(), candidates.data(), begin, end,
                                                     crests.data(), count);
  });
  return {crests, count, judged};
}

Index mark_crests_cpu(const Context& context, const CrestList& list, const CrestLimits& limits,
                      std::uint8_t* ridges) {
  std::atomic<Index> total = 0;
  parallel_for(context, list.count, Index{1} << 14, [&, crests = list.crests.data()](Index begin, Index end) {
    Index marked = 0;
    for (Index i = begin; i < end; ++i) {
      const std::uint8_t admitted = limits.admit(crests[i]) ? 1 : 0;
      ridges[crests[i].offset] = admitted;
      marked += admitted;
    }
    total += marked;
  });
  return total;
}

}  // namespace tubula
#endif
