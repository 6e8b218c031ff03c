#include "tubula/filters/distance.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/distance_backend.hpp"
#include "tubula/filters/regions/listed_distances.hpp"

namespace tubula {
namespace {

DistancePass plan_pass(const Geometry& geometry, const BitGrid& bits, int axis) {
  const int across = 3 - axis;
  const Index3 word_steps{0, bits.row_words, bits.slice_words};
  const double ratio = geometry.spacing[axis - 1] / geometry.spacing[axis];
  return {.axis = axis,
          .length = static_cast<int>(geometry.size[axis]),
          .sheets = geometry.size[across],
          .word_step = word_steps[axis],
          .sheet_word_step = word_steps[across],
          .rescale = static_cast<float>(ratio * ratio),
          .final_spacing = axis == geometry.dimension() - 1 ? geometry.spacing[axis] : 0};
}

void check_size(const Index3& size) {
  constexpr Index kLongestLine = Index{1} << 30;
  if (size.y > kLongestLine || size.z > kLongestLine)
    throw input_error("the mask is over 2^30 voxels long in y or z; crop it with <roi>");
}

void sweep(const Context& context, const NumberedGrid& mask, const Geometry& geometry, float* distances) {
  TUBULA_RUN_LOOPS(measure_rows, (CpuLoops{context, 1024}), mask, distances);
  for (int axis = 1; axis < geometry.dimension(); ++axis)
    TUBULA_DISPATCH(distance_pass, context, mask, plan_pass(geometry, mask.bits, axis), distances);
}

}  // namespace

Buffer<float> distances_of_set_voxels(const Context& context, const NumberedMask& mask, const Vec3& spacing) {
  const NumberedGrid grid = mask.grid();
  const Geometry geometry{.size = grid.bits.size, .spacing = spacing};
  check_size(geometry.size);
  Buffer<float> distances(context, mask.count());
#if TUBULA_HAS_CUDA
  constexpr Index kVoxelsPerSetOne = 16;
  if (context.device() == Device::cuda && mask.count() * kVoxelsPerSetOne <= geometry.voxel_count()) {
    measure_rows(CudaLoops{context}, grid, distances.data());
    const Buffer<Index> offsets = mask.offsets(context);
    for (int axis = 1; axis < geometry.dimension(); ++axis)
      distances = search_pass_cuda(context, grid, offsets, plan_pass(geometry, grid.bits, axis), distances);
    return distances;
  }
#endif
  sweep(context, grid, geometry, distances.data());
  return distances;
}

std::vector<float> distances_at(const Context& context, const Image& mask, const Buffer<Index>& offsets) {
  const NumberedMask set(context, pack_bits(context, mask));
  const Buffer<float> distances = distances_of_set_voxels(context, set, mask.geometry().spacing);
  const Buffer<float> picked(context, offsets.size());
  TUBULA_RUN_LOOPS(pick_distances, CpuLoops{context}, set.grid(), distances.data(), offsets, picked.data());
  return picked.to_vector(context);
}

Image distance_transform(const Context& context, const Image& mask) {
  check_size(mask.geometry().size);
  const BitMask bits = pack_bits(context, mask);
  const Buffer<Index> before(context, bits.grid().word_count());
  TUBULA_RUN_LOOPS(number_by_offsets, CpuLoops{context}, bits.grid(), before.data());
  const NumberedGrid grid{bits.grid(), before.data()};
  Image image = allocate_image(context, mask.geometry(), PixelType::float32, 1, Fill::zeros);
  sweep(context, grid, mask.geometry(), image.data<float>());
  TUBULA_RUN_LOOPS(spread_distances, (CpuLoops{context, 1024}), grid, image.data<float>());
  return image;
}

}  // namespace tubula
