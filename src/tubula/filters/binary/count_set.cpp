#include "tubula/filters/binary/voxel_list.hpp"

#include <atomic>

#include "tubula/compute/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/binary/count_set.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

Index count_set_piece(const std::uint8_t* voxels, Index count) {
  const hn::ScalableTag<std::uint8_t> bytes;
  const auto width = static_cast<Index>(hn::Lanes(bytes));
  Index zeros = 0;
  Index i = 0;
  for (; i + width <= count; i += width)
    zeros += static_cast<Index>(hn::CountTrue(bytes, hn::LoadU(bytes, voxels + i) == hn::Zero(bytes)));
  for (; i < count; ++i) zeros += static_cast<Index>(voxels[i] == 0);
  return count - zeros;
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(count_set_piece);

Index count_set(const Context& context, const Image& host_mask) {
  std::atomic<Index> sum = 0;
  parallel_for(context, host_mask.geometry().voxel_count(), Index{1} << 20, [&](Index begin, Index end) {
    sum += HWY_DYNAMIC_DISPATCH(count_set_piece)(host_mask.data<std::uint8_t>() + begin, end - begin);
  });
  return sum;
}

}  // namespace tubula
#endif
