#include "tubula/filters/smooth/pyramid.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/smooth/downsample_backend.hpp"

namespace tubula {

Image downsample(const Context& context, const Image& floats, std::array<bool, 3> halve) {
  const Image source = to_device(context, floats);
  Geometry geometry = source.geometry();
  Index3 step;
  for (int axis = 0; axis < 3; ++axis) {
    step[axis] = halve[axis] && geometry.size[axis] > 1 ? 2 : 1;
    geometry.size[axis] = divide_up(geometry.size[axis], step[axis]);
  }
  geometry.origin = geometry.index_to_world((step - Index3{1, 1, 1}).as<double>() / 2.0);
  geometry.spacing = geometry.spacing * step.as<double>();
  Image target = allocate_image(context, geometry, PixelType::float32);
  TUBULA_DISPATCH(downsample, context, read_grid<float>(source), step, write_grid<float>(target));
  return target;
}

}  // namespace tubula
