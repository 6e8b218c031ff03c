// Whole passes over 2D planes of floats, written once for both back ends:
//
//   for_each_lane(context, "name", box, TUBULA_AT_PIXELS { store(load(in.at(x, y)), out.at(x, y)); });
//
// The body handles one lane, from pixel x of row y on. Include this in a Highway file or in a CUDA file.
#if defined(TUBULA_FILTERS_PLANE_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_PLANE_LANES
#undef TUBULA_FILTERS_PLANE_LANES
#else
#define TUBULA_FILTERS_PLANE_LANES
#endif

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/filters/smooth/plane.hpp"

#ifdef __CUDACC__
#include "tubula/compute/cuda/launch.cuh"
#define TUBULA_AT_PIXELS [=] __device__(int x, int y)
#else
#define TUBULA_AT_PIXELS [=](int x, int y) TUBULA_LANE_LAMBDA
#endif

TUBULA_LANES_BEGIN

#ifdef __CUDACC__

// NOLINTNEXTLINE(readability-identifier-naming)
TUBULA_LANE_FUNCTION Lane Floor(Lane a) {
  return floorf(a);
}
TUBULA_LANE_FUNCTION Lane columns_from(int x) {
  return static_cast<float>(x);
}
TUBULA_LANE_FUNCTION Lane gather(const float* values, Lane index) {
  return values[static_cast<int>(index)];
}
TUBULA_LANE_FUNCTION Lane load_channel(const Channel& channel, int x, int y) {
  return x < channel.width ? channel.at(x, y) : 0;
}
TUBULA_LANE_FUNCTION void store_flags(LaneMask flag, std::uint8_t* target, int available) {
  if (available > 0) *target = flag ? 1 : 0;
}

template <class Body>
__global__ void for_each_lane_kernel(PixelBox box, Body body) {
  const int x = box.left + static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int y = box.top + static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (x < box.right && y < box.bottom) body(x, y);
}

template <class Body>
void for_each_lane(const Context& context, const char* name, const PixelBox& box, const Body& body) {
  const dim3 threads(32, 4);
  const dim3 blocks(divide_up(box.right - box.left, threads.x), divide_up(box.bottom - box.top, threads.y));
  launch(context, name, for_each_lane_kernel<Body>, {blocks, threads}, box, body);
}

#else

/// The x of each pixel of a lane.
TUBULA_LANE_FUNCTION Lane columns_from(int x) {
  return hn::Iota(LaneTag(), 0) + Splat(static_cast<float>(x));
}
TUBULA_LANE_FUNCTION Lane gather(const float* values, Lane index) {
  return hn::GatherIndex(LaneTag(), values, hn::ConvertTo(hn::RebindToSigned<LaneTag>(), index));
}

/// Pixels past the end of the row are zero.
TUBULA_LANE_FUNCTION Lane load_channel(const Channel& channel, int x, int y) {
  // Four bytes are fetched for each pixel, and they must lie within the row.
  if ((channel.type == PixelType::uint8 || channel.type == PixelType::uint16) &&
      x + kLanes + 3 <= channel.width) {
    const hn::RebindToSigned<LaneTag> integers;
    const auto words =
        hn::GatherOffset(integers, reinterpret_cast<const std::int32_t*>(channel.address(x, y)),
                         hn::Iota(integers, 0) * hn::Set(integers, channel.pixel_bytes));
    return hn::ConvertTo(LaneTag(),
                         And(words, hn::Set(integers, channel.type == PixelType::uint8 ? 0xFF : 0xFFFF)));
  }
  float values[kLanes] = {};
  for (int i = 0; i < std::min<int>(kLanes, channel.width - x); ++i) values[i] = channel.at(x + i, y);
  return load(values);
}

/// Stores 0 and 1, no more than the `available` bytes that remain of a row.
TUBULA_LANE_FUNCTION void store_flags(LaneMask flags, std::uint8_t* target, int available) {
  const hn::Rebind<std::uint8_t, LaneTag> bytes;
  const auto set = hn::DemoteTo(bytes, NearestInt(IfThenElseZero(flags, Splat(1))));
  if (available >= kLanes) return hn::StoreU(set, bytes, target);
  std::uint8_t padded[kLanes];
  hn::StoreU(set, bytes, padded);
  std::copy_n(padded, std::max(available, 0), target);
}

template <class Body>
void for_each_lane(const Context& context, const char* /*name*/, const PixelBox& box, const Body& body) {
  parallel_for(context, box.bottom - box.top, 16, [&](Index begin, Index end) HWY_ATTR {
    const Body local = body;
    for (int y = box.top + static_cast<int>(begin); y < box.top + end; ++y) {
      for (int x = box.left; x < box.right; x += kLanes) local(x, y);
    }
  });
}

#endif

TUBULA_LANE_FUNCTION Lane load_channel(const Plane& plane, int x, int y) {
  return load(plane.at(x, y));
}

TUBULA_LANE_FUNCTION Lane clamped(Lane value, float low, float high) {
  return Min(Max(value, Splat(low)), Splat(high));
}

/// Resamples along y. A new pixel is the mean over its footprint, or over one old pixel if that is wider,
/// which is linear interpolation. The edge's values go on outside.
template <class Source>
void resample_rows(const Context& context, const Source& source, const AxisMapping& mapping,
                   const Plane& target) {
  const float span = mapping.footprint();
  for_each_lane(
      context, "resample rows", target.box(), TUBULA_AT_PIXELS {
        const float from = mapping.to_source(static_cast<float>(y)) + (1 - span) / 2;
        Lane sum = Splat(0);
        for (int row = static_cast<int>(floorf(from)); static_cast<float>(row) < from + span; ++row) {
          const float share =
              std::min(static_cast<float>(row + 1), from + span) - std::max(static_cast<float>(row), from);
          sum = MulAdd(load_channel(source, x, std::clamp(row, 0, source.height - 1)), Splat(share / span),
                       sum);
        }
        store(sum, target.at(x, y));
      });
}

/// The same along x, for one lane, from a row of `width` values.
TUBULA_LANE_FUNCTION Lane resampled(const float* row, int width, const AxisMapping& mapping, int x) {
  const float span = mapping.footprint();
  const Lane from = MulAdd(columns_from(x), Splat(mapping.step), Splat(mapping.origin + (1 - span) / 2));
  Lane column = Floor(from);
  Lane sum = Splat(0);
  for (int tap = 0; static_cast<float>(tap) < span + 1; ++tap) {
    const Lane next = column + Splat(1);
    const Lane share = Max(Min(next, from + Splat(span)) - Max(column, from), Splat(0));
    sum = MulAdd(gather(row, clamped(column, 0, static_cast<float>(width - 1))), share, sum);
    column = next;
  }
  return sum * Splat(1 / span);
}

template <class Source>
void resample(const Context& context, const Source& source, const PlaneMapping& mapping,
              const Plane& target) {
  const Planes rows(context, source.width, target.height);
  const Plane between = rows[0];
  const int width = source.width;
  resample_rows(context, source, mapping.y, between);
  for_each_lane(
      context, "resample columns", target.box(),
      TUBULA_AT_PIXELS { store(resampled(between.at(0, y), width, mapping.x, x), target.at(x, y)); });
}

TUBULA_LANES_END

#endif
