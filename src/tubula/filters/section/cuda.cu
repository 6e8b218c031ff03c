#include "tubula/compute/cuda/launch.cuh"
#include "tubula/filters/section/lanes.hpp"
#include "tubula/filters/section/rays_lanes.hpp"

namespace tubula {
namespace {

constexpr int kCutsPerBlock = 4;

__global__ void sections_kernel(const __grid_constant__ SectionProbe probe, const Cut* cuts, Index count,
                                Section* sections) {
  const Index cut = Index{blockIdx.x} * kCutsPerBlock + threadIdx.x / kFanRays;
  if (cut >= count) return;
  const Section section = scalar::SectionFan(probe).measure(cuts[cut]);
  if (threadIdx.x % kFanRays == 0) sections[cut] = section;
}

}  // namespace

void measure_sections_cuda(const Context& context, const SectionProbe& probe, const Buffer<Cut>& cuts,
                           const Buffer<Section>& sections) {
  if (cuts.size() == 0) return;
  launch(context, "cross-sections", sections_kernel,
         {static_cast<unsigned>(divide_up(cuts.size(), kCutsPerBlock)), kCutsPerBlock * kFanRays}, probe,
         cuts.data(), cuts.size(), sections.data());
}

void cast_rays_cuda(const Context& context, const SectionProbe& probe, const Buffer<Ray>& rays,
                    const Buffer<float>& lengths) {
  launch_for_each(
      context, "rays", rays.size(), [probe, all = rays.data(), length = lengths.data()] __device__(Index i) {
        const auto [from, way, level, reach] = all[i];
        length[i] =
            scalar::length_in_lumen(probe, {from.x, from.y, from.z}, {way.x, way.y, way.z}, level, reach);
      });
}

void sample_values_cuda(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                        const Buffer<float>& values) {
  launch_for_each(context, "sampling", places.size(),
                  [sample, place = places.data(), value = values.data()] __device__(Index i) {
                    value[i] = sample(place[i]);
                  });
}

}  // namespace tubula
