#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "tubula/compute/parallel.hpp"
#include "tubula/compute/simd/denormals.hpp"
#include "tubula/enhance/vesselness/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/enhance/vesselness/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/enhance/vesselness/lanes.hpp"
#include "tubula/filters/smooth/neighbour_lanes.hpp"

TUBULA_LANES_BEGIN

/// Compares bit patterns, in which NaN ranks above infinity.
float largest_magnitude_of(const float* values, Index count) {
  const hn::RebindToSigned<LaneTag> integers;
  auto largest = hn::Zero(integers);
  for (Index i = 0; i < count; i += kLanes)
    largest = Max(largest, hn::BitCast(integers, Abs(load(values + i, count - i))));
  return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(integers, largest)));
}

template <class H>
float largest_strength_as(const ScaleView& view, Index3 begin, Index3 end) {
  const HessianFactors factors = gained_factors(view);
  Lane largest = Splat(0);
  for (Index z = begin.z; z < end.z; ++z) {
    for (Index y = begin.y; y < end.y; ++y) {
      walk_row(view.smoothed, y, z, EdgeRule::inset, [&](Index x, const auto& at) HWY_ATTR {
        Lane value = strength(view.method, hessian_of<H>(at, factors));
        if (x < begin.x || x + kLanes > end.x) {
          const auto before = [&](Index limit) HWY_ATTR {
            return hn::FirstN(LaneTag(), std::clamp<Index>(limit - x, 0, kLanes));
          };
          value = IfThenElseZero(AndNot(before(begin.x), before(end.x)), value);
        }
        largest = Max(value, largest);
      });
    }
  }
  return hn::GetLane(hn::MaxOfLanes(LaneTag(), largest));
}

// GCC copies a struct of vectors to memory in small pieces, at several times the cost of a store for each.
HWY_INLINE void assign(Lane& target, Lane value) {
  hn::Store(value, LaneTag(), reinterpret_cast<float*>(&target));
}
HWY_INLINE void assign(Hessian& target, const Hessian& h) {
  assign(target.xx, h.xx);
  assign(target.yy, h.yy);
  assign(target.zz, h.zz);
  assign(target.xy, h.xy);
  assign(target.xz, h.xz);
  assign(target.yz, h.yz);
}
/// For any struct of three lanes.
template <class Triple>
HWY_INLINE void assign(Triple& target, const Triple& value) {
  auto& [first, second, third] = target;
  const auto& [a, b, c] = value;
  assign(first, a);
  assign(second, b);
  assign(third, c);
}

/// Vectors on their way to a response. Each step has a loop of its own, whose chain of dependent instructions
/// is short enough for the processor to overlap its turns.
template <class H>
class Batch {
 public:
  Batch(const ScaleView& view, const ResponseTarget& target) : view_(view), target_(target) {}

  HWY_INLINE void add(const H& h, Lane value, Index voxel, Index available) {
    Entry& entry = entries_[count_++];
    assign(entry.hessian, h);
    assign(entry.value, value);
    __builtin_prefetch(target_.response + voxel);
    entry.voxel = voxel;
    entry.available = available;
    if (count_ == kCapacity) flush();
  }

  HWY_NOINLINE void flush() {
    const VesselnessMethod method = view_.method;
    const float contrast = view_.contrast;
    Entry* chosen[kCapacity];
    std::size_t count = 0;
    for (Entry& entry : std::span(entries_, count_)) {
      entry.best = load(target_.response + entry.voxel, entry.available);
      entry.possible = may_exceed(method, entry.hessian, entry.value, entry.best, view_.rounding, contrast);
      chosen[count] = &entry;
      count += Any(entry.possible) ? 1 : 0;
    }
    if constexpr (kIsVolume<H>) {
      for (Entry* entry : std::span(chosen, count)) assign(entry->cubic, cubic_of(entry->hessian));
      for (Entry* entry : std::span(chosen, count)) assign(entry->values, eigenvalues(entry->cubic));
    } else {
      for (Entry* entry : std::span(chosen, count)) assign(entry->values, tube_eigenvalues(entry->hessian));
    }
    count_ = 0;
    if (target_.packed_axis != nullptr) return keep_with_axes({chosen, count});
    for (const Entry* entry : std::span(chosen, count)) {
      const Lane response = tube_response<H>(method, entry->values, squared_norm(entry->hessian), contrast);
      const LaneMask better = And(response > entry->best, entry->possible);
      store(IfThenElse(better, response, entry->best), target_.response + entry->voxel, entry->available);
      if ((target_.scale != nullptr || target_.direction != nullptr) && Any(better)) describe(*entry, better);
    }
  }

 private:
  static constexpr Index kCapacity = 16;

  struct Entry {
    H hessian;
    Lane value;
    Lane best;
    LaneMask possible;
    Cubic cubic;
    Eigenvalues values;
    LaneVector axis;
    Index voxel;
    Index available;
  };

  HWY_NOINLINE void keep_with_axes(std::span<Entry*> chosen) const {
    std::size_t count = 0;
    for (Entry* entry : chosen) {
      const Lane response =
          smooth_frangi<H>(entry->values, squared_norm(entry->hessian), view_.contrast, view_.shape);
      const LaneMask better = And(response > entry->best, entry->possible);
      store(IfThenElse(better, response, entry->best), target_.response + entry->voxel, entry->available);
      __builtin_prefetch(target_.packed_axis + entry->voxel);
      entry->possible = better;
      chosen[count] = entry;
      count += Any(better) ? 1 : 0;
    }
    for (Entry* entry : chosen.first(count))
      assign(entry->axis, eigenvector(entry->hessian, entry->values.high));
    for (const Entry* entry : chosen.first(count)) {
      float* axes = target_.packed_axis + entry->voxel;
      store(IfThenElse(entry->possible, pack_axis(entry->axis), load(axes, entry->available)), axes,
            entry->available);
    }
  }

  HWY_NOINLINE void describe(const Entry& entry, LaneMask better) const {
    if (target_.scale != nullptr) {
      float* scale = target_.scale + entry.voxel;
      store(IfThenElse(better, Splat(view_.sigma), load(scale, entry.available)), scale, entry.available);
    }
    if (target_.direction == nullptr) return;
    const LaneVector axis = world_axis(entry.hessian, entry.values.high, target_.axes);
    float parts[4][kLanes];
    store(axis.x, parts[0]);
    store(axis.y, parts[1]);
    store(axis.z, parts[2]);
    store(IfThenElseZero(better, Splat(1)), parts[3]);
    for (Index lane = 0; lane < std::min(kLanes, entry.available); ++lane) {
      if (parts[3][lane] == 0) continue;
      for (int k = 0; k < 3; ++k) target_.direction[3 * (entry.voxel + lane) + k] = parts[k][lane];
    }
  }

  Entry entries_[kCapacity];
  Index count_ = 0;
  const ScaleView view_;
  const ResponseTarget target_;
};

template <class H>
void keep_best_as(const ScaleView& view, const ResponseTarget& target, Index3 begin, Index3 end) {
  const HessianFactors factors = gained_factors(view);
  Batch<H> batch(view, target);
  for (Index z = begin.z; z < end.z; ++z) {
    for (Index y = begin.y; y < end.y; ++y) {
      const Index row = view.smoothed.offset(0, y, z);
      if (target.blank) {
        std::fill_n(target.response + row, end.x, 0.0F);
        if (target.packed_axis != nullptr) std::fill_n(target.packed_axis + row, end.x, 0.0F);
      }
      walk_row(view.smoothed, y, z, EdgeRule::inset, [&](Index x, const auto& at) HWY_ATTR {
        batch.add(hessian_of<H>(at, factors), at(0, 0, 0), row + x, end.x - x);
      });
    }
  }
  batch.flush();
}

float largest_strength_in(const ScaleView& view, Index3 begin, Index3 end) {
  return view.smoothed.size.z == 1 ? largest_strength_as<Hessian2D>(view, begin, end)
                                   : largest_strength_as<Hessian>(view, begin, end);
}

void keep_best_in(const ScaleView& view, const ResponseTarget& target, Index3 begin, Index3 end) {
  if (view.smoothed.size.z == 1) return keep_best_as<Hessian2D>(view, target, begin, end);
  keep_best_as<Hessian>(view, target, begin, end);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(largest_magnitude_of);
HWY_EXPORT(largest_strength_in);
HWY_EXPORT(keep_best_in);

namespace {

/// Calls `body(begin, end)` for blocks of whole rows, of which three slices fit the cache.
template <class Body>
void for_each_block(const Context& context, const Index3& size, const Body& body) {
  constexpr Index kSlices = 16;
  const Index rows = std::max<Index>((Index{1} << 13) / size.x, 8);
  const Index bands = divide_up(size.y, rows);
  parallel_for(context, bands * divide_up(size.z, kSlices), 1, [&](Index block, Index) {
    const Index3 begin{0, block % bands * rows, block / bands * kSlices};
    const FlushDenormals flush;
    body(begin, Index3{size.x, std::min(begin.y + rows, size.y), std::min(begin.z + kSlices, size.z)});
  });
}

/// The largest of floats that are not negative, NaN above all.
class Maximum {
 public:
  void include(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    std::int32_t seen = bits_;
    while (bits > seen && !bits_.compare_exchange_weak(seen, bits)) {
    }
  }
  float value() const { return std::bit_cast<float>(bits_.load()); }

 private:
  std::atomic<std::int32_t> bits_{0};
};

}  // namespace

float largest_magnitude_cpu(const Context& context, Grid<const float> image) {
  Maximum largest;
  parallel_for(context, image.count(), Index{1} << 17, [&](Index begin, Index end) {
    largest.include(HWY_DYNAMIC_DISPATCH(largest_magnitude_of)(image.data + begin, end - begin));
  });
  return largest.value();
}

float largest_strength_cpu(const Context& context, const ScaleView& view, const VoxelBox& box) {
  Maximum largest;
  for_each_block(context, box.size(), [&](Index3 begin, Index3 end) {
    largest.include(HWY_DYNAMIC_DISPATCH(largest_strength_in)(view, box.begin + begin, box.begin + end));
  });
  return largest.value();
}

void keep_best_cpu(const Context& context, const ScaleView& view, const ResponseTarget& target) {
  for_each_block(context, view.smoothed.size, [&](Index3 begin, Index3 end) {
    HWY_DYNAMIC_DISPATCH(keep_best_in)(view, target, begin, end);
  });
}

}  // namespace tubula
#endif
