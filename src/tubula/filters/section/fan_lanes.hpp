// A fan of rays as lanes. On the CPU it is one or more groups of a vector each. In CUDA it is half a warp,
// whose threads must all make the calls that look across rays.
#if defined(TUBULA_FILTERS_FAN_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_FAN_LANES
#undef TUBULA_FILTERS_FAN_LANES
#else
#define TUBULA_FILTERS_FAN_LANES
#endif

#include "tubula/filters/section/backend.hpp"
#include "tubula/filters/smooth/hessian_lanes.hpp"

#undef TUBULA_FAN_FUNCTION

TUBULA_LANES_BEGIN

#ifdef __CUDACC__

#define TUBULA_FAN_FUNCTION __device__ __forceinline__

inline constexpr int kRayGroups = 1;

TUBULA_FAN_FUNCTION unsigned threads_of_fan() {
  return 0xFFFFU << (threadIdx.x & kFanRays);
}

/// A number for each ray.
class PerRay {
 public:
  TUBULA_FAN_FUNCTION Lane get(int /*group*/) const { return value_; }
  TUBULA_FAN_FUNCTION void set(int /*group*/, Lane values) { value_ = values; }
  TUBULA_FAN_FUNCTION float of(int ray) const { return __shfl_sync(threads_of_fan(), value_, ray, kFanRays); }

 private:
  float value_ = 0;
};

TUBULA_FAN_FUNCTION Lane ray_numbers(int /*group*/) {
  return static_cast<float>(threadIdx.x % kFanRays);
}

TUBULA_FAN_FUNCTION Lane ray_entries(const float* table, int /*group*/) {
  return table[threadIdx.x % kFanRays];
}

// An addition that is never fused gives all threads the same bits, so that they branch alike.
TUBULA_FAN_FUNCTION float sum_of_rays(Lane value) {
  for (int step = kFanRays / 2; step > 0; step /= 2)
    value = __fadd_rn(value, __shfl_xor_sync(threads_of_fan(), value, step));
  return value;
}

TUBULA_FAN_FUNCTION float largest_of_rays(Lane value) {
  for (int step = kFanRays / 2; step > 0; step /= 2)
    value = fmaxf(value, __shfl_xor_sync(threads_of_fan(), value, step));
  return value;
}

TUBULA_FAN_FUNCTION Lane sample_lanes(const SectionProbe& probe, const LaneVector& at) {
  return probe.sample({at.x, at.y, at.z});
}

#else

#define TUBULA_FAN_FUNCTION HWY_INLINE

inline constexpr int kRayGroups = kFanRays / kLanes;

/// A number for each ray.
class PerRay {
 public:
  HWY_INLINE Lane get(int group) const { return load(values_ + group * kLanes); }
  HWY_INLINE void set(int group, Lane values) { store(values, values_ + group * kLanes); }
  HWY_INLINE float of(int ray) const { return values_[ray]; }

 private:
  alignas(64) float values_[kFanRays] = {};
};

HWY_INLINE Lane ray_numbers(int group) {
  return hn::Iota(LaneTag(), 0) + Splat(static_cast<float>(group * kLanes));
}

HWY_INLINE Lane ray_entries(const float* table, int group) {
  return load(table + group * kLanes);
}

/// These two take what was gathered over the groups.
HWY_INLINE float sum_of_rays(Lane values) {
  return hn::GetLane(hn::SumOfLanes(LaneTag(), values));
}

HWY_INLINE float largest_of_rays(Lane values) {
  return hn::GetLane(hn::MaxOfLanes(LaneTag(), values));
}

HWY_INLINE Lane mix_lanes(Lane a, Lane b, Lane share) {
  return MulAdd(b - a, share, a);
}

/// Interpolates in the cells that start at `first`, reading one voxel at a time.
HWY_NOINLINE inline Lane mix_by_voxel(const SectionProbe& probe, const LaneVector& first,
                                      const LaneVector& share) {
  const Grid<const float>& grid = probe.sample.grid();
  float places[3][kLanes];
  store(first.x, places[0]);
  store(first.y, places[1]);
  store(first.z, places[2]);
  float corners[8][kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) {
    for (int corner = 0; corner < 8; ++corner) {
      Index3 at;
      for (int axis = 0; axis < 3; ++axis)
        at[axis] =
            std::min(static_cast<Index>(places[axis][lane]) + (corner >> axis & 1), grid.size[axis] - 1);
      corners[corner][lane] = probe.voxel != nullptr ? (*probe.voxel)(at) : grid(at.x, at.y, at.z);
    }
  }
  const auto along_y = [&](int corner) TUBULA_LANE_LAMBDA {
    return mix_lanes(mix_lanes(load(corners[corner]), load(corners[corner + 1]), share.x),
                     mix_lanes(load(corners[corner + 2]), load(corners[corner + 3]), share.x), share.y);
  };
  return mix_lanes(along_y(0), along_y(4), share.z);
}

#if HWY_TARGET != HWY_SCALAR
/// Pairs of floats, each at one of `offsets` in bytes. Plain loads are quicker than most processors' gathers.
template <class Pairs>
HWY_INLINE hn::Vec<Pairs> load_pairs(Pairs pairs, const char* base, const std::int64_t* offsets) {
  if constexpr (hn::MaxLanes(Pairs()) == 1) {
    return hn::LoadU(pairs, reinterpret_cast<const std::int64_t*>(base + *offsets));
  } else {
    const hn::Half<Pairs> half;
    return hn::Combine(pairs, load_pairs(half, base, offsets + hn::MaxLanes(half)),
                       load_pairs(half, base, offsets));
  }
}

/// The same by loading pairs along x. Rows must have two voxels, and be few enough to count in floats.
HWY_INLINE Lane mix_by_pairs(const Grid<const float>& grid, const LaneVector& first,
                             const LaneVector& share) {
  const Index3& size = grid.size;
  const hn::RebindToSigned<LaneTag> integers;
  const hn::Repartition<std::int64_t, LaneTag> pairs;
  const hn::RebindToUnsigned<decltype(pairs)> bits;
  const auto upper = [&](auto values)
                         TUBULA_LANE_LAMBDA { return hn::ShiftRight<32>(hn::BitCast(bits, values)); };
  const auto columns = hn::BitCast(pairs, hn::ConvertTo(integers, first.x));
  const auto rows = hn::ConvertTo(integers, MulAdd(first.z, Splat(static_cast<float>(size.y)), first.y));
  const auto width = hn::Set(integers, static_cast<std::int32_t>(size.x));
  // In bytes, for the even lanes and for the odd ones.
  const auto even = hn::ShiftLeft<2>(MulEven(rows, width) + And(columns, hn::Set(pairs, 0xFFFFFFFF)));
  const auto odd = hn::ShiftLeft<2>(MulEven(hn::BitCast(integers, upper(rows)), width) +
                                    hn::BitCast(pairs, upper(columns)));

  alignas(64) std::int64_t offsets[2][kLanes / 2];
  hn::Store(even, pairs, offsets[0]);
  hn::Store(odd, pairs, offsets[1]);
  const auto along_x = [&](const float* row) TUBULA_LANE_LAMBDA {
    const auto* base = reinterpret_cast<const char*>(row);
    const Lane of_even = hn::BitCast(LaneTag(), load_pairs(pairs, base, offsets[0]));
    const Lane of_odd = hn::BitCast(LaneTag(), load_pairs(pairs, base, offsets[1]));
    return mix_lanes(OddEven(DupEven(of_odd), of_even), OddEven(of_odd, DupOdd(of_even)), share.x);
  };
  const auto along_y = [&](const float* slice) TUBULA_LANE_LAMBDA {
    return mix_lanes(along_x(slice), along_x(slice + (size.y > 1 ? size.x : 0)), share.y);
  };
  const Lane lower = along_y(grid.data);
  return size.z == 1 ? lower : mix_lanes(lower, along_y(grid.data + size.x * size.y), share.z);
}
#endif

/// As `Sampler` does for one position.
HWY_INLINE Lane sample_lanes(const SectionProbe& probe, const LaneVector& at) {
  const Index3& size = probe.sample.grid().size;
  const auto locate = [&](Lane position, int axis, Lane& share) TUBULA_LANE_LAMBDA {
    const auto last = static_cast<float>(size[axis] - 1);
    const Lane index = position * Splat(probe.sample.per_length()[axis]);
    const Lane inside = Min(IfThenElseZero(index > Splat(0), index), Splat(last));
    const Lane whole = Min(Floor(inside), Splat(std::max(last - 1, 0.0F)));
    share = inside - whole;
    return whole;
  };
  LaneVector share;
  const LaneVector first{locate(at.x, 0, share.x), locate(at.y, 1, share.y), locate(at.z, 2, share.z)};
#if HWY_TARGET != HWY_SCALAR
  constexpr Index kMostExact = Index{1} << 24;
  if (HWY_LIKELY(probe.voxel == nullptr && size.x > 1 && size.x <= kMostExact &&
                 size.y * size.z <= kMostExact))
    return mix_by_pairs(probe.sample.grid(), first, share);
#endif
  // Copies keep the vectors of the quick way out of memory.
  return mix_by_voxel(probe, {first.x, first.y, first.z}, {share.x, share.y, share.z});
}

#endif

TUBULA_LANES_END

#endif
