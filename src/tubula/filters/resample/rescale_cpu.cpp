#include <algorithm>
#include <cmath>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/rescale_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/resample/rescale_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

#define TUBULA_AT_LANE(...) [=](__VA_ARGS__) TUBULA_LANE_LAMBDA

TUBULA_LANES_BEGIN

template <class Body>
void for_each_lane(const Context& context, Index length, Index rows, const Body& body) {
  parallel_for(context, rows, divide_up(Index{1} << 15, length), [&](Index begin, Index end) HWY_ATTR {
    const Body local = body;
    for (Index row = begin; row < end; ++row) {
      for (Index x = 0; x < length; x += kLanes) local(x, row);
    }
  });
}

TUBULA_LANE_FUNCTION Lane columns_from(Index x) {
  return hn::Iota(LaneTag(), 0) + Splat(static_cast<float>(x));
}

TUBULA_LANE_FUNCTION Lane gather(const float* values, Lane index, int stride) {
  const hn::RebindToSigned<LaneTag> integers;
  return hn::GatherIndex(LaneTag(), values, hn::ConvertTo(integers, index) * hn::Set(integers, stride));
}

TUBULA_LANE_FUNCTION Lane load_values(const float* source, Index available) {
  return load(source, available);
}

TUBULA_LANE_FUNCTION Lane load_values(const std::uint8_t* source, Index available) {
  std::uint8_t padded[kLanes] = {};
  if (available < kLanes) std::copy_n(source, available, padded);
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, LaneTag>(), available < kLanes ? padded : source);
  return hn::ConvertTo(LaneTag(), hn::PromoteTo(hn::RebindToSigned<LaneTag>(), bytes));
}

TUBULA_LANE_FUNCTION void store_values(Lane values, float* target, Index available) {
  store(values, target, available);
}

TUBULA_LANE_FUNCTION void store_values(Lane values, std::uint8_t* target, Index available) {
  const hn::Rebind<std::uint8_t, LaneTag> bytes;
  const auto flags = hn::DemoteTo(bytes, NearestInt(IfThenElseZero(values > Splat(0), Splat(1))));
  if (available >= kLanes) return hn::StoreU(flags, bytes, target);
  std::uint8_t padded[kLanes];
  hn::StoreU(flags, bytes, padded);
  std::copy_n(padded, available, target);
}

TUBULA_LANES_END

#include "tubula/filters/resample/rescale_lanes.hpp"

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(rescale_across);
HWY_EXPORT(rescale_along);

void rescale_across_cpu(const Context& context, const RowRescaling& pass, const Image& source,
                        Image& target) {
  HWY_DYNAMIC_DISPATCH(rescale_across)(context, pass, source, target);
}

void rescale_along_cpu(const Context& context, const AxisMapping& axis, const Image& source, int channel,
                       Image& target) {
  HWY_DYNAMIC_DISPATCH(rescale_along)(context, axis, source, channel, target);
}

}  // namespace tubula
#endif
