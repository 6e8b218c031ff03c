#include "tubula/centerline/thin/with_depths.hpp"

#include "tubula/centerline/thin/backend.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {

Image thin_with_depths(const Context& context, const Image& mask, const float* depths) {
  const ThinSchedule schedule{mask.geometry().dimension(), {kTicksPerVoxel, kTicksPerVoxel, kTicksPerVoxel}};
  const BitMask bits = pack_bits(context, mask);
  const Buffer<ThinVoxel> voxels =
      TUBULA_RUN_LOOPS(describe_voxels, CpuLoops{context}, bits.grid(), depths, schedule);
  TUBULA_DISPATCH(thin, context, bits.grid(), voxels, schedule);
  return unpack_bits(context, bits, mask.geometry());
}

}  // namespace tubula
