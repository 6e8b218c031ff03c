#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/render/reformat/probe_backend.hpp"

namespace tubula {

std::vector<float> probe_cuda(const Context& context, const ProbedVolume& volume,
                              const std::vector<Vec3f>& places) {
  const Buffer<Vec3f> uploaded(context, places);
  const Buffer<float> values(context, uploaded.size());
  const Vec3f* place = uploaded.data();
  float* value = values.data();
  launch_for_each(context, "probe", values.size(),
                  [volume, place, value] __device__(Index item) { value[item] = volume.at(place[item]); });
  return values.to_vector(context);
}

}  // namespace tubula
