#include <atomic>

#include "tubula/compute/parallel.hpp"
#include "tubula/score/overlap.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/score/overlap_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

Overlap count_overlap_piece(const std::uint8_t* first, const std::uint8_t* second, Index count) {
  const hn::ScalableTag<std::uint8_t> bytes;
  const auto width = static_cast<Index>(hn::Lanes(bytes));
  Overlap overlap;
  Index i = 0;
  for (; i + width <= count; i += width) {
    const auto in_first = hn::LoadU(bytes, first + i) == hn::Set(bytes, 1);
    const auto in_second = hn::LoadU(bytes, second + i) == hn::Set(bytes, 1);
    overlap.first += static_cast<Index>(hn::CountTrue(bytes, in_first));
    overlap.second += static_cast<Index>(hn::CountTrue(bytes, in_second));
    overlap.both += static_cast<Index>(hn::CountTrue(bytes, hn::And(in_first, in_second)));
  }
  for (; i < count; ++i) {
    overlap.first += first[i];
    overlap.second += second[i];
    overlap.both += first[i] & second[i];
  }
  return overlap;
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(count_overlap_piece);

Overlap count_overlap_cpu(const Context& context, const Image& first, const Image& second) {
  std::atomic<Index> in_first = 0;
  std::atomic<Index> in_second = 0;
  std::atomic<Index> in_both = 0;
  parallel_for(context, first.geometry().voxel_count(), Index{1} << 20, [&](Index begin, Index end) {
    const Overlap piece = HWY_DYNAMIC_DISPATCH(count_overlap_piece)(
        first.data<std::uint8_t>() + begin, second.data<std::uint8_t>() + begin, end - begin);
    in_first += piece.first;
    in_second += piece.second;
    in_both += piece.both;
  });
  return {in_first, in_second, in_both};
}

}  // namespace tubula
#endif
