#include "tubula/filters/values/voxelwise.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {
namespace {

Image apply(const Context& context, Operation operation, const Image& a, const Image& b, float first = 0,
            float second = 0) {
  Image result = allocate_image(context, a.geometry(), PixelType::float32);
  const Voxelwise work{operation,
                       first,
                       second,
                       a.data<float>(),
                       b.data<float>(),
                       result.data<float>(),
                       a.geometry().voxel_count()};
  TUBULA_DISPATCH(voxelwise, context, work);
  return result;
}

}  // namespace

Image add_scaled(const Context& context, const Image& a, const Image& b, float factor) {
  return apply(context, Operation::add_scaled, a, b, factor);
}

Image scale(const Context& context, const Image& a, float factor, float offset) {
  return apply(context, Operation::scale, a, a, factor, offset);
}

Image maximum(const Context& context, const Image& a, const Image& b) {
  return apply(context, Operation::maximum, a, b);
}

Image multiply(const Context& context, const Image& a, const Image& b) {
  return apply(context, Operation::multiply, a, b);
}

Image divide(const Context& context, const Image& a, const Image& b, float guard) {
  return apply(context, Operation::divide, a, b, guard);
}

Image clamp_values(const Context& context, const Image& a, float low, float high) {
  return apply(context, Operation::clamp, a, a, low, high);
}

Image between(const Context& context, const Image& a, float low, float high) {
  return apply(context, Operation::between, a, a, low, high);
}

}  // namespace tubula
