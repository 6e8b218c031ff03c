#include "tubula/segment/grow/stages.hpp"

#include <cmath>

#include "tubula/filters/loops_cpu.hpp"
#include "tubula/segment/grow/shape_backend.hpp"

namespace tubula {

BitMask with_rim(const Context& context, const BitMask& region, const Image& floats, float low, float high) {
  BitMask widened(context, region.grid().size);
  TUBULA_RUN_LOOPS(add_rim, CpuLoops{context},
                   (RimJob{region.grid(), floats.data<float>(), low, high, widened.grid()}));
  return widened;
}

void add_region(const Context& context, const BitMask& part, const BitMask& whole) {
  TUBULA_RUN_LOOPS(unite_bits, CpuLoops{context}, part.grid(), whole.grid());
}

Index count_voxels(const Context& context, const BitMask& region) {
  return TUBULA_RUN_LOOPS(weigh_shape, CpuLoops{context}, region.grid(), ShapeWeights{.voxel = 1});
}

double thickness(const Context& context, const BitMask& region, const Geometry& geometry) {
  // A stretch stands for a bundle of lines as wide as a voxel's face. Integers add up in any order.
  constexpr double kWidestFace = 1024;
  ShapeWeights faces;
  for (int axis = 0; axis < geometry.dimension(); ++axis)
    faces.stretch[axis] = std::llround(kWidestFace * geometry.finest_spacing() / geometry.spacing[axis]);
  const auto lines =
      static_cast<double>(TUBULA_RUN_LOOPS(weigh_shape, CpuLoops{context}, region.grid(), faces)) /
      kWidestFace;
  return geometry.dimension() * static_cast<double>(count_voxels(context, region)) / lines;
}

}  // namespace tubula
