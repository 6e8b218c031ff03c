// Times Zhang-Suen thinning of masks that are already on the device: each by itself, then all in one batch.

#include "tubula/centerline/zhang_suen.hpp"

#include <algorithm>

#include "common.hpp"

namespace tubula::bench {
namespace {

/// Each slice of `stack` is a mask.
json time_masks(const Context& context, const Image& stack, const json& request) {
  const Index3 size = stack.geometry().size;
  const Index pixels = size.x * size.y;
  std::vector<Image> masks;
  json singles;
  for (Index z = 0; z < size.z; ++z) {
    Image mask({.size = {size.x, size.y, 1}}, PixelType::uint8);
    std::copy_n(stack.data<std::int16_t>() + z * pixels, pixels, mask.data<std::uint8_t>());
    masks.push_back(to_device(context, mask));
    singles.push_back(measure(context, request, [&] { thin_zhang_suen(context, masks.back()); })["seconds"]);
  }
  std::vector<Image> skeletons;
  json report = measure(context, request, [&] { skeletons = thin_zhang_suen(context, masks); });
  report["singles"] = singles;

  Image result(stack.geometry(), PixelType::uint8);
  for (Index z = 0; z < size.z; ++z) {
    std::copy_n(to_host(context, skeletons[z]).data<std::uint8_t>(), pixels,
                result.data<std::uint8_t>() + z * pixels);
  }
  write_volume(result, request.at("output"));
  return report;
}

const Job kZhangSuenJob("zhang_suen", time_masks);

}  // namespace
}  // namespace tubula::bench
