#include <algorithm>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/segment/tubes/paint_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/segment/tubes/paint_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/segment/tubes/paint_lanes.hpp"

TUBULA_LANES_BEGIN

void paint_row(const PaintTarget& target, const Stroke& stroke, IndexRange columns, Index y, Index z) {
  const hn::Rebind<std::uint8_t, LaneTag> bytes;
  const Index width = target.mask.size.x;
  const float* values = target.values.row(y, z);
  std::uint8_t* mask = target.mask.row(y, z);
  for (Index x = columns.begin; x < columns.end; x += kLanes) {
    const Lane places = (hn::Iota(LaneTag(), 0) + Splat(static_cast<float>(x))) * Splat(target.spacing.x);
    const LaneMask painted =
        is_painted(stroke, places, static_cast<float>(y) * target.spacing.y,
                   static_cast<float>(z) * target.spacing.z, load(values + x, width - x));
    const auto set =
        hn::DemoteTo(bytes, hn::ConvertTo(hn::RebindToSigned<LaneTag>(), IfThenElseZero(painted, Splat(1))));
    if (x + kLanes <= width) {
      hn::StoreU(Or(set, hn::LoadU(bytes, mask + x)), bytes, mask + x);
    } else {
      std::uint8_t padded[kLanes];
      hn::StoreU(set, bytes, padded);
      for (Index i = 0; x + i < width; ++i) mask[x + i] |= padded[i];
    }
  }
}

/// Paints what of the stroke lies in the given rows and slices.
HWY_FLATTEN void paint_block(const PaintTarget& target, const Stroke& stroke, IndexRange own_rows,
                             IndexRange own_slices) {
  const IndexRange slices = reached(target, stroke, {}, 2);
  for (Index z = std::max(slices.begin, own_slices.begin); z < std::min(slices.end, own_slices.end); ++z) {
    const StrokePart in_slice = StrokePart().near(stroke, 2, static_cast<float>(z) * target.spacing.z);
    const IndexRange rows = reached(target, stroke, in_slice, 1);
    for (Index y = std::max(rows.begin, own_rows.begin); y < std::min(rows.end, own_rows.end); ++y) {
      const StrokePart in_row = in_slice.near(stroke, 1, static_cast<float>(y) * target.spacing.y);
      paint_row(target, stroke, reached(target, stroke, in_row, 0), y, z);
    }
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(paint_block);

// Each task owns a slab of the mask, so that no two write the same voxel.
void paint_cpu(const Context& context, const PaintTarget& target, const Buffer<Stroke>& strokes) {
  constexpr Index kSlab = 4;
  const Index3& size = target.mask.size;
  const int axis = size.z == 1 ? 1 : 2;
  std::vector<std::vector<const Stroke*>> slabs(divide_up(size[axis], kSlab));
  for (const Stroke* stroke = strokes.data(); stroke != strokes.data() + strokes.size(); ++stroke) {
    const IndexRange range = reached(target, *stroke, {}, axis);
    for (Index slab = range.begin / kSlab; slab * kSlab < range.end; ++slab) slabs[slab].push_back(stroke);
  }
  parallel_for(context, size[axis], kSlab, [&](Index begin, Index end) {
    const IndexRange rows = axis == 1 ? IndexRange{begin, end} : IndexRange{0, size.y};
    const IndexRange slices = axis == 2 ? IndexRange{begin, end} : IndexRange{0, 1};
    for (const Stroke* stroke : slabs[begin / kSlab])
      HWY_DYNAMIC_DISPATCH(paint_block)(target, *stroke, rows, slices);
  });
}

}  // namespace tubula
#endif
