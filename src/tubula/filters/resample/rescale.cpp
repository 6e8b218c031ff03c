#include "tubula/filters/resample/rescale.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/filters/resample/rescale_backend.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

AxisMapping axis_mapping(const Geometry& from, const Geometry& to, int axis) {
  return {static_cast<int>(from.size[axis]), static_cast<int>(to.size[axis]),
          static_cast<float>(from.world_to_index(to.origin)[axis]),
          static_cast<float>(to.spacing[axis] / from.spacing[axis])};
}

/// Only the size of the result's geometry means anything.
Image rescaled_across(const Context& context, const Image& image, const AxisMapping& mapping, int axis,
                      PixelType type) {
  Index3 size = image.geometry().size;
  const RowRescaling pass{mapping, size.x * image.channels() * (axis == 2 ? size.y : 1),
                          axis == 2 ? 1 : size.z};
  size[axis] = mapping.new_size;
  Image result = allocate_image(context, {.size = size}, type, image.channels());
  TUBULA_DISPATCH(rescale_across, context, pass, image, result);
  return result;
}

Image rescaled_along(const Context& context, const Image& floats, const AxisMapping& mapping, int channel) {
  Index3 size = floats.geometry().size;
  size.x = mapping.new_size;
  Image result = allocate_image(context, {.size = size}, PixelType::float32);
  TUBULA_DISPATCH(rescale_along, context, mapping, floats, channel, result);
  return result;
}

Image rescaled_rows(const Context& context, Image values, const Geometry& from, const Geometry& to) {
  for (int axis = from.dimension() - 1; axis > 0; --axis)
    values = rescaled_across(context, values, axis_mapping(from, to, axis), axis, PixelType::float32);
  return values;
}

Image enlarged(const Context& context, const Image& floats, const Geometry& grid, PixelType type) {
  const Geometry& from = floats.geometry();
  Image values = rescaled_along(context, floats, axis_mapping(from, grid, 0), 0);
  for (int axis = 1; axis < from.dimension(); ++axis) {
    values = rescaled_across(context, values, axis_mapping(from, grid, axis), axis,
                             axis + 1 == from.dimension() ? type : PixelType::float32);
  }
  return values.with_geometry(grid);
}

/// The same values with another number of channels.
Image regrouped(Image image, int channels) {
  Index3 size = image.geometry().size;
  size.x = size.x * image.channels() / channels;
  void* bytes = image.bytes();
  return {
      {.size = size}, image.type(), channels, image.device(), std::shared_ptr<void>(bytes, [image](void*) {
      })};
}

}  // namespace

Geometry grid_over(const Geometry& geometry, const VoxelBox& box, const Vec3& spacing) {
  Geometry grid = geometry;
  Vec3 first;
  for (int axis = 0; axis < 3; ++axis) {
    const auto side = static_cast<double>(box.size()[axis]);
    const Index least = side > 1 ? 2 : 1;
    grid.size[axis] =
        side > 1 ? std::max<Index>(std::llround(side * geometry.spacing[axis] / spacing[axis]), least) : 1;
    const double step = side / static_cast<double>(grid.size[axis]);
    grid.spacing[axis] *= step;
    first[axis] = static_cast<double>(box.begin[axis]) + (step - 1) / 2;
  }
  grid.origin = geometry.index_to_world(first);
  return grid;
}

std::vector<Image> rescale(const Context& context, const Image& image, const Geometry& grid) {
  const Geometry& from = image.geometry();
  const Image values = rescaled_rows(
      context,
      image.type() == PixelType::uint8 ? to_device(context, image)
                                       : regrouped(to_float(context, regrouped(image, 1)), image.channels()),
      from, grid);
  std::vector<Image> colours(image.channels() >= 3 ? 3 : 1);
  for (int colour = 0; colour < std::ssize(colours); ++colour)
    colours[colour] =
        rescaled_along(context, values, axis_mapping(from, grid, 0), colour).with_geometry(grid);
  return colours;
}

Image rescale_floats(const Context& context, const Image& floats, const Geometry& grid) {
  const Geometry& from = floats.geometry();
  // The pass along x is slow, so it comes where the image is smaller.
  if (grid.size.y > from.size.y) return enlarged(context, floats, grid, PixelType::float32);
  return rescaled_along(context, rescaled_rows(context, floats, from, grid), axis_mapping(from, grid, 0), 0)
      .with_geometry(grid);
}

Image rescale_to_mask(const Context& context, const Image& floats, const Geometry& grid) {
  return enlarged(context, floats, grid, PixelType::uint8);
}

}  // namespace tubula
