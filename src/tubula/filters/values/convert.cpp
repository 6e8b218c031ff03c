#include "tubula/filters/values/convert.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {
namespace {

Image convert(const Context& context, const Image& image, PixelType type, float sign) {
  const Image source = to_device(context, image);
  Image target = allocate_image(context, image.geometry(), type);
  TUBULA_DISPATCH(convert, context, source, sign, target);
  return target;
}

}  // namespace

Image to_float(const Context& context, const Image& image, bool negate) {
  return convert(context, image, PixelType::float32, negate ? -1.0F : 1.0F);
}

Image to_mask(const Context& context, const Image& image) {
  return convert(context, image, PixelType::uint8, 1.0F);
}

}  // namespace tubula
