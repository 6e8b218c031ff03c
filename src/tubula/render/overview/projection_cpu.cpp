#include <algorithm>
#include <cfloat>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/render/overview/projection.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/render/overview/projection_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

TUBULA_LANE_FUNCTION Lane load(const std::uint8_t* source) {
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, LaneTag>(), source);
  return hn::ConvertTo(LaneTag(), hn::PromoteTo(hn::RebindToSigned<LaneTag>(), bytes));
}

/// Raises two rows of maxima by a row of voxels, and returns that row's own maximum.
template <class T>
float absorb_row(const T* row, Index length, float* along_y, float* along_z) {
  Lane most = Splat(-FLT_MAX);
  Index x = 0;
  for (; x + kLanes <= length; x += kLanes) {
    const Lane values = load(row + x);
    most = Max(most, values);
    store(Max(values, load(along_y + x)), along_y + x);
    store(Max(values, load(along_z + x)), along_z + x);
  }
  float result = hn::GetLane(hn::MaxOfLanes(LaneTag(), most));
  for (; x < length; ++x) {
    const auto value = static_cast<float>(row[x]);
    result = std::max(result, value);
    along_y[x] = std::max(along_y[x], value);
    along_z[x] = std::max(along_z[x], value);
  }
  return result;
}

template <class T>
void absorb_slices(const Grid<const T>& image, Index begin, Index end, Projections& projections,
                   float* along_z) {
  // Taking a row from several slices in turn keeps the maxima that they touch in the first-level cache.
  constexpr Index kSlices = 4;
  const Index3& size = image.size;
  float* along_x = projections.along[0].values.data();
  float* along_y = projections.along[1].values.data();
  std::fill(along_y + begin * size.x, along_y + end * size.x, -FLT_MAX);
  std::fill_n(along_z, size.x * size.y, -FLT_MAX);
  for (Index first = begin; first < end; first += kSlices) {
    for (Index y = 0; y < size.y; ++y) {
      for (Index z = first; z < std::min(end, first + kSlices); ++z)
        along_x[z * size.y + y] =
            absorb_row(image.row(y, z), size.x, along_y + z * size.x, along_z + y * size.x);
    }
  }
}

void project_slab(const Image& image, Index begin, Index end, Projections& projections, float* along_z) {
  if (image.type() == PixelType::uint8) {
    absorb_slices(read_grid<std::uint8_t>(image), begin, end, projections, along_z);
  } else {
    absorb_slices(read_grid<float>(image), begin, end, projections, along_z);
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(project_slab);

void project_cpu(const Context& context, const Image& image, Projections& projections) {
  const Index3& size = image.geometry().size;
  const Index area = size.x * size.y;
  // Each slab has its own maxima along z. A maximum is exact, so their number cannot change the result.
  const Index slab_depth = std::max<Index>(16, divide_up(size.z, context.threads()));
  const Index slabs = divide_up(size.z, slab_depth);
  const Buffer<float> later_slabs(context, (slabs - 1) * area);
  float* along_z = projections.along[2].values.data();
  parallel_for(context, size.z, slab_depth, [&](Index begin, Index end) {
    float* maxima = begin == 0 ? along_z : later_slabs.data() + (begin / slab_depth - 1) * area;
    HWY_DYNAMIC_DISPATCH(project_slab)(image, begin, end, projections, maxima);
  });
  parallel_for(context, area, Index{1} << 14, [&](Index begin, Index end) {
    for (Index slab = 0; slab < slabs - 1; ++slab) {
      const float* maxima = later_slabs.data() + slab * area;
      for (Index i = begin; i < end; ++i) along_z[i] = std::max(along_z[i], maxima[i]);
    }
  });
}

}  // namespace tubula
#endif
