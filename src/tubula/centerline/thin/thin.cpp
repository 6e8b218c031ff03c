#include "tubula/centerline/thin.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/listed_distances.hpp"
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

Buffer<ThinVoxel> measure_depths(const Context& context, const BitMask& bits, const ThinSchedule& schedule) {
  const NumberedMask set(context, bits);
  const Buffer<float> distances = distances_of_set_voxels(context, set, schedule.spacing.as<double>());
  Buffer<ThinVoxel> voxels(context, set.count());
  TUBULA_RUN_LOOPS(describe_voxels, (CpuLoops{context, 1024}), set.grid(), distances.data(), schedule,
                   voxels.data());
  return voxels;
}

namespace {

Image thin_canonical(const Context& context, const Image& mask) {
  const ThinSchedule schedule = plan_schedule(mask.geometry());
  const BitMask bits = pack_bits(context, mask);
  TUBULA_DISPATCH(thin, context, bits.grid(), measure_depths(context, bits, schedule), schedule);
  return unpack_bits(context, bits, mask.geometry());
}

}  // namespace

Image thin(const Context& context, const Image& mask) {
  const Image skeleton = thin_canonical(context, to_canonical(context, as_byte_mask(context, mask)));
  return from_canonical(context, skeleton, mask.geometry());
}

}  // namespace tubula
