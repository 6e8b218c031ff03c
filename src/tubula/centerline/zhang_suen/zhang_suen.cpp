#include "tubula/centerline/zhang_suen.hpp"

#include "tubula/centerline/zhang_suen/backend.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula {

Image thin_zhang_suen(const Context& context, const Image& mask) {
  return thin_zhang_suen(context, std::vector{mask}).front();
}

std::vector<Image> thin_zhang_suen(const Context& context, const std::vector<Image>& masks) {
  std::vector<Image> resident;
  std::vector<Image> skeletons;
  std::vector<ZhangSuenJob> jobs;
  for (const Image& mask : masks) {
    const Index3& size = mask.geometry().size;
    if (size.z > 1) {
      throw input_error(
          "<method=zhang-suen> thins 2D masks only, and this one is 3D, with {} slices; use <method=safe>, "
          "or pick one slice with <roi>",
          size.z);
    }
    resident.push_back(as_byte_mask(context, mask));
    skeletons.push_back(allocate_image(context, mask.geometry(), PixelType::uint8, 1,
                                       context.device() == Device::cpu ? Fill::zeros : Fill::undefined));
    jobs.push_back(
        {resident.back().data<std::uint8_t>(), skeletons.back().data<std::uint8_t>(), size.x, size.y});
  }
  if (!jobs.empty()) TUBULA_DISPATCH(zhang_suen, context, jobs);
  return skeletons;
}

}  // namespace tubula
