#include "tubula/segment/grow/stages.hpp"

#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/segment/grow/shape_backend.hpp"

namespace tubula {

BitMask with_rim(const Context& context, const BitMask& region, const Image& floats, float low, float high) {
  BitMask widened(context, region.grid().size);
  TUBULA_DISPATCH(add_rim, context, (RimJob{region.grid(), floats.data<float>(), low, high, widened.grid()}));
  return widened;
}

void add_region(const Context& context, const BitMask& part, const BitMask& whole) {
  TUBULA_DISPATCH(unite_bits, context, part.grid(), whole.grid());
}

Index count_voxels(const Context& context, const BitMask& region) {
  return TUBULA_DISPATCH(weigh_shape, context, region.grid(), ShapeWeights{.voxel = 1});
}

double thickness(const Context& context, const BitMask& region, const Geometry& geometry) {
  // A stretch stands for a bundle of lines as wide as a voxel's face. Whole numbers add up alike in any
  // order.
  constexpr double kWidestFace = 1024;
  ShapeWeights faces;
  for (int axis = 0; axis < geometry.dimension(); ++axis)
    faces.stretch[axis] = std::llround(kWidestFace * geometry.finest_spacing() / geometry.spacing[axis]);
  const auto lines =
      static_cast<double>(TUBULA_DISPATCH(weigh_shape, context, region.grid(), faces)) / kWidestFace;
  return geometry.dimension() * static_cast<double>(count_voxels(context, region)) / lines;
}

}  // namespace tubula
