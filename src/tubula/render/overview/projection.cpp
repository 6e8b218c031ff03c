#include "tubula/render/overview/projection.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {

Projections project(const Context& context, const Image& image) {
  const bool direct =
      image.channels() == 1 && (image.type() == PixelType::uint8 || image.type() == PixelType::float32);
  const Image source = direct ? to_device(context, image) : to_float(context, image);
  const Index3& size = image.geometry().size;
  Projections projections{image.geometry(), {{{size.y, size.z}, {size.x, size.z}, {size.x, size.y}}}};
  for (Projection& projection : projections.along)
    projection.values.resize(projection.width * projection.height);
  TUBULA_DISPATCH(project, context, source, projections);
  return projections;
}

}  // namespace tubula
