#include "tubula/compute/cuda.cuh"
#include "tubula/filters/section_probe.hpp"

namespace tubula {

void measure_sections_cuda(const Context& context, const SectionProbe& probe, const Buffer<Cut>& cuts,
                           const Buffer<Section>& sections) {
  const auto measure = [probe, cut = cuts.data(), section = sections.data()] __device__(Index i) {
    section[i] = probe(cut[i]);
  };
  // Small blocks spread a few thousand long-running threads over all multiprocessors.
  launch_for_each(context, "cross-sections", cuts.size(), measure, 32);
}

void sample_values_cuda(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                        const Buffer<float>& values) {
  launch_for_each(context, "sampling", places.size(),
                  [sample, place = places.data(), value = values.data()] __device__(Index i) {
                    value[i] = sample(place[i]);
                  });
}

}  // namespace tubula
