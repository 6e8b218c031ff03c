#include <type_traits>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/values/convert.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/values/convert_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"
#include "tubula/core/pixel_dispatch.hpp"

TUBULA_LANES_BEGIN

template <class T>
constexpr bool kHasLaneLoad = std::is_same_v<T, float> || (std::is_integral_v<T> && sizeof(T) < 4);

template <class T>
TUBULA_LANE_FUNCTION Lane load_finite(const T* source) {
  if constexpr (std::is_same_v<T, float>) {
    const Lane values = load(source);
    return IfThenElseZero(Abs(values) <= Splat(FLT_MAX), values);
  } else {
    const auto narrow = hn::LoadU(hn::Rebind<T, LaneTag>(), source);
    return hn::ConvertTo(LaneTag(), hn::PromoteTo(hn::RebindToSigned<LaneTag>(), narrow));
  }
}

template <class T>
void convert_values(const T* source, int channels, float sign, float* grey, std::uint8_t* mask, Index begin,
                    Index end) {
  Index i = begin;
  if constexpr (kHasLaneLoad<T>) {
    const hn::Rebind<std::uint8_t, LaneTag> bytes;
    const hn::RebindToSigned<LaneTag> integers;
    for (; channels == 1 && i + kLanes <= end; i += kLanes) {
      const Lane values = load_finite(source + i);
      if (grey != nullptr) {
        store(values * Splat(sign), grey + i);
      } else {
        const auto set = hn::ConvertTo(integers, IfThenElseZero(values != Splat(0), Splat(1)));
        hn::StoreU(hn::DemoteTo(bytes, set), bytes, mask + i);
      }
    }
  }
  for (; i < end; ++i) {
    const float value = grey_value(source + i * channels, channels);
    if (grey != nullptr) {
      grey[i] = value * sign;
    } else {
      mask[i] = value != 0 ? 1 : 0;
    }
  }
}

void convert_piece(const Image& source, float sign, Image& target, Index begin, Index end) {
  float* grey = target.type() == PixelType::float32 ? target.data<float>() : nullptr;
  std::uint8_t* mask = grey == nullptr ? target.data<std::uint8_t>() : nullptr;
  visit_pixel_type(source.type(), [&](auto pixel) {
    convert_values(source.data<decltype(pixel)>(), source.channels(), sign, grey, mask, begin, end);
  });
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(convert_piece);

void convert_cpu(const Context& context, const Image& source, float sign, Image& target) {
  parallel_for(context, source.geometry().voxel_count(), Index{1} << 19, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(convert_piece)(source, sign, target, begin, end);
  });
}

}  // namespace tubula
#endif
