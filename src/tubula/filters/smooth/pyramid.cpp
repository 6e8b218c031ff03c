#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/smooth/downsample_backend.hpp"

#include <algorithm>
#include <cmath>

namespace tubula {

Image Pyramid::at(int octave) {
  constexpr Index kShortestAxis = 4;
  while (std::ssize(levels_) <= octave) {
    const double wanted =
        std::ldexp(levels_[0].geometry().finest_spacing(), static_cast<int>(levels_.size()));
    const Geometry& geometry = levels_.back().geometry();
    std::array<bool, 3> halve{};
    for (int axis = 0; axis < 3; ++axis)
      halve[axis] = geometry.spacing[axis] < 0.7 * wanted && geometry.size[axis] >= kShortestAxis;
    levels_.push_back(downsample(context_, levels_.back(), halve));
  }
  return levels_[octave];
}

Image Pyramid::no_coarser_than(double spacing) {
  const Geometry& whole = levels_[0].geometry();
  const double factor = std::min(spacing / whole.finest_spacing(), static_cast<double>(whole.size.x));
  return at(std::max(std::ilogb(factor), 0));
}

namespace {

Index3 steps_of(const Geometry& geometry, std::array<bool, 3> halve) {
  Index3 step;
  for (int axis = 0; axis < 3; ++axis) step[axis] = halve[axis] && geometry.size[axis] > 1 ? 2 : 1;
  return step;
}

}  // namespace

Geometry halved(Geometry geometry, std::array<bool, 3> halve) {
  const Index3 step = steps_of(geometry, halve);
  for (int axis = 0; axis < 3; ++axis) geometry.size[axis] = divide_up(geometry.size[axis], step[axis]);
  geometry.origin = geometry.index_to_world((step - Index3{1, 1, 1}).as<double>() / 2.0);
  geometry.spacing = geometry.spacing * step.as<double>();
  return geometry;
}

Image downsample(const Context& context, const Image& floats, std::array<bool, 3> halve) {
  const Image source = to_device(context, floats);
  Image target = allocate_image(context, halved(source.geometry(), halve), PixelType::float32);
  TUBULA_DISPATCH(downsample, context, read_grid<float>(source), steps_of(source.geometry(), halve),
                  write_grid<float>(target));
  return target;
}

}  // namespace tubula
