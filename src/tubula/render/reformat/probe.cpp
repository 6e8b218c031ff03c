#include "tubula/render/reformat/resample.hpp"

#include <algorithm>

#include "tubula/render/reformat/probe_backend.hpp"

namespace tubula {

std::vector<float> probe_channel([[maybe_unused]] const Context& context, const Image& image, int channel,
                                 const std::vector<Vec3f>& places) {
  ProbedVolume volume{channel_of(image), static_cast<int>(image.geometry().size.z)};
  volume.first_slice.first += channel * size_in_bytes(image.type());
#if TUBULA_HAS_CUDA
  if (image.device() == Device::cuda) return probe_cuda(context, volume, places);
#endif
  std::vector<float> values(places.size());
  std::ranges::transform(places, values.begin(), [&](const Vec3f& place) { return volume.at(place); });
  return values;
}

}  // namespace tubula
