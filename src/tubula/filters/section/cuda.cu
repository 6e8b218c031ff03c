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

void measure_sections_cuda(const Context& context, const SectionProbe& probe, std::span<const Cut> cuts,
                           Section* sections) {
  if (cuts.empty()) return;
  const Buffer<Cut> device_cuts(context, cuts);
  const Index count = device_cuts.size();
  const Buffer<Section> measured(context, count);
  launch(context, "cross-sections", sections_kernel,
         {static_cast<unsigned>(divide_up(count, kCutsPerBlock)), kCutsPerBlock * kFanRays}, probe,
         device_cuts.data(), count, measured.data());
  copy_to_host(context, sections, measured.data(), count * sizeof(Section));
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
