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

/// Along z. Only the size of the result's geometry means anything.
Image with_slices_rescaled(const Context& context, const Image& image, const AxisMapping& slices,
                           PixelType type) {
  const Index3& size = image.geometry().size;
  const auto length = static_cast<int>(size.x * size.y * image.channels());
  Image result = allocate_image(context, {.size = {size.x, size.y, slices.new_size}}, type, image.channels());
  TUBULA_DISPATCH(rescale_sheets, context, {{length, length}, slices}, image, {&result, 1});
  return result;
}

/// Along x and y, an image for each colour. They keep the source's slices.
std::vector<Image> with_sheets_rescaled(const Context& context, const Image& image, const Geometry& from,
                                        Geometry to, PixelType type) {
  to.size.z = image.geometry().size.z;
  std::vector<Image> colours(image.channels() >= 3 ? 3 : 1);
  for (Image& colour : colours) colour = allocate_image(context, to, type);
  const SheetRescaling pass{axis_mapping(from, to, 0), axis_mapping(from, to, 1), to.size.z,
                            image.channels()};
  TUBULA_DISPATCH(rescale_sheets, context, pass, image, colours);
  return colours;
}

std::vector<Image> slices_first(const Context& context, const Image& image, const Geometry& grid) {
  const Geometry& from = image.geometry();
  const Image sheets =
      from.dimension() == 2
          ? image
          : with_slices_rescaled(context, image, axis_mapping(from, grid, 2), PixelType::float32);
  return with_sheets_rescaled(context, sheets, from, grid, PixelType::float32);
}

Image sheets_first(const Context& context, const Image& floats, const Geometry& grid, PixelType type) {
  const Geometry& from = floats.geometry();
  if (from.dimension() == 2) return with_sheets_rescaled(context, floats, from, grid, type)[0];
  const Image sheets = with_sheets_rescaled(context, floats, from, grid, PixelType::float32)[0];
  return with_slices_rescaled(context, sheets, axis_mapping(from, grid, 2), type).with_geometry(grid);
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
  const Image values = image.type() == PixelType::uint8
                           ? to_device(context, image)
                           : regrouped(to_float(context, regrouped(image, 1)), image.channels());
  return slices_first(context, values.with_geometry(image.geometry()), grid);
}

Image rescale_floats(const Context& context, const Image& floats, const Geometry& grid) {
  // The sheets are slower, so they come where there are fewer.
  return grid.size.z > floats.geometry().size.z ? sheets_first(context, floats, grid, PixelType::float32)
                                                : slices_first(context, floats, grid)[0];
}

Image rescale_to_mask(const Context& context, const Image& floats, const Geometry& grid) {
  return sheets_first(context, floats, grid, PixelType::uint8);
}

}  // namespace tubula
