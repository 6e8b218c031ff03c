#include "tubula/filters/distance.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/distance_backend.hpp"

namespace tubula {
namespace {

DistancePass plan_pass(const Geometry& geometry, const BitGrid& bits, int axis) {
  const Index3& size = geometry.size;
  const int across = 3 - axis;
  const Index3 voxel_steps{1, size.x, size.x * size.y};
  const Index3 word_steps{0, bits.row_words, bits.slice_words};
  const double ratio = geometry.spacing[axis - 1] / geometry.spacing[axis];
  return {.length = static_cast<int>(size[axis]),
          .sheets = size[across],
          .voxel_step = voxel_steps[axis],
          .word_step = word_steps[axis],
          .sheet_voxel_step = voxel_steps[across],
          .sheet_word_step = word_steps[across],
          .rescale = static_cast<float>(ratio * ratio),
          .final_spacing = axis == geometry.dimension() - 1 ? geometry.spacing[axis] : 0};
}

Image measure_distances(const Context& context, const Image& mask, Fill unset_voxels) {
  const Geometry& geometry = mask.geometry();
  constexpr Index kLongestLine = Index{1} << 30;
  if (geometry.size.y > kLongestLine || geometry.size.z > kLongestLine)
    throw input_error("the mask is over 2^30 voxels long in y or z; crop it with <roi>");
  const BitMask bits = pack_bits(context, mask);
  Image distances = allocate_image(context, geometry, PixelType::float32, 1, unset_voxels);
  TUBULA_RUN_LOOPS(measure_rows, (CpuLoops{context, 1024}), bits.grid(), distances.data<float>());
  for (int axis = 1; axis < geometry.dimension(); ++axis) {
    TUBULA_DISPATCH(distance_pass, context, bits.grid(), plan_pass(geometry, bits.grid(), axis),
                    distances.data<float>());
  }
  return distances;
}

}  // namespace

Image distance_transform(const Context& context, const Image& mask) {
  return measure_distances(context, mask, Fill::zeros);
}

Image distances_of_set_voxels(const Context& context, const Image& mask) {
  return measure_distances(context, mask, Fill::undefined);
}

}  // namespace tubula
