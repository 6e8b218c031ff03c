#include "tubula/filters/section.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/gaussian_pass.hpp"
#include "tubula/filters/scatter.hpp"
#include "tubula/filters/section_probe.hpp"

namespace tubula {

double section_smoothing(const Geometry& geometry) {
  return 0.6 * geometry.finest_spacing();
}

float section_blur(const Geometry& geometry) {
  const double sigma = section_smoothing(geometry);
  // Along each axis a voxel's width adds h^2/12 to the variance, and linear interpolation h^2/6.
  double variance = sigma * sigma;
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    variance += geometry.spacing[axis] * geometry.spacing[axis] / (4 * geometry.dimension());
  }
  return static_cast<float>(std::sqrt(variance));
}

SectionImage prepare_sections(const Context& context, const Image& floats) {
  const Geometry& geometry = floats.geometry();
  const double sigma = section_smoothing(geometry);
  const Image smoothed = gaussian_pass(context, floats, {sigma, sigma, sigma}, {0, 0.1});
  return {smoothed, section_blur(geometry),
          static_cast<float>(curvature_noise(context, smoothed, geometry.finest_spacing()))};
}

void measure_sections_cpu(const Context& context, const SectionProbe& probe, const Buffer<Cut>& cuts,
                          const Buffer<Section>& sections) {
  parallel_for(context, cuts.size(), 64, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) sections.data()[i] = probe(cuts.data()[i]);
  });
}

std::vector<Section> measure_sections(const Context& context, const SectionImage& image,
                                      const std::vector<Cut>& cuts) {
  if (image.remote) return image.remote(cuts);
  const Buffer<Cut> device_cuts(context, cuts);
  const Buffer<Section> sections(context, device_cuts.size());
  TUBULA_DISPATCH(measure_sections, context, SectionProbe(image), device_cuts, sections);
  return sections.to_vector(context);
}

void sample_values_cpu(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                       const Buffer<float>& values) {
  parallel_for(context, places.size(), 4096, [&](Index begin, Index end) {
    std::transform(places.data() + begin, places.data() + end, values.data() + begin, sample);
  });
}

std::vector<float> sample_values(const Context& context, const SectionImage& image,
                                 const std::vector<Vec3f>& places) {
  const Buffer<float> values(context, std::ssize(places));
  TUBULA_DISPATCH(sample_values, context, Sampler(image.floats), Buffer<Vec3f>(context, places), values);
  return values.to_vector(context);
}

}  // namespace tubula
