#include "tubula/centerline/thin.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/resample/orient.hpp"

namespace tubula {

// Whole ticks keep the last digits of a file's spacing from changing the skeleton.
ThinSchedule plan_schedule(const Geometry& geometry) {
  constexpr double kLargestRatio = 1000;
  ThinSchedule schedule{.dimension = geometry.dimension()};
  for (int axis = 0; axis < 3; ++axis) {
    const double ratio = std::clamp(geometry.spacing[axis] / geometry.finest_spacing(), 1.0, kLargestRatio);
    schedule.spacing[axis] = std::lround(kTicksPerVoxel * ratio);
  }
  return schedule;
}

Buffer<ThinVoxel> measure_depths(const Context& context, const Image& mask, const BitGrid& bits,
                                 const ThinSchedule& schedule) {
  const Geometry in_ticks{.size = bits.size, .spacing = schedule.spacing.as<double>()};
  const auto describe = [&](const Buffer<Index>& list, const Image& distances) {
    return TUBULA_RUN_LOOPS(describe_voxels, CpuLoops{context}, bits, list, distances.data<float>(),
                            schedule);
  };
  const auto list_set = [&] { return TUBULA_RUN_LOOPS(list_offsets, CpuLoops{context}, bits); };
#if TUBULA_HAS_CUDA
  if (context.device() == Device::cuda) {
    constexpr Index kVoxelsPerSetOne = 16;
    const Buffer<Index> list = list_set();
    if (list.size() * kVoxelsPerSetOne <= in_ticks.voxel_count())
      return describe(list, search_distances_cuda(context, bits, list, in_ticks));
  }
#endif
  // The list comes second, so that it is not held beside the transform's scratch.
  const Image distances = distances_of_set_voxels(context, mask.with_geometry(in_ticks));
  return describe(list_set(), distances);
}

namespace {

Image thin_canonical(const Context& context, const Image& mask) {
  const ThinSchedule schedule = plan_schedule(mask.geometry());
  const BitMask bits = pack_bits(context, mask);
  TUBULA_DISPATCH(thin, context, bits.grid(), measure_depths(context, mask, bits.grid(), schedule), schedule);
  return unpack_bits(context, bits, mask.geometry());
}

}  // namespace

Image thin(const Context& context, const Image& mask) {
  const Image skeleton = thin_canonical(context, to_canonical(context, as_byte_mask(context, mask)));
  return from_canonical(context, skeleton, mask.geometry());
}

}  // namespace tubula
