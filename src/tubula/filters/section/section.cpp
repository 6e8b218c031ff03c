#include "tubula/filters/section/section.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/section/backend.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/scatter.hpp"

namespace tubula {
namespace {

SectionProbe probe_for(const SectionImage& image, Outlines outlines = Outlines::ellipses) {
  const Geometry& geometry = image.floats.geometry();
  SectionProbe probe{.sample = Sampler(image.floats),
                     .blur = image.blur,
                     .quiet_contrast = 10 * image.noise,
                     .ovality = static_cast<float>(geometry.coarsest_spacing() - geometry.finest_spacing()),
                     .is_mask = image.is_mask,
                     .seeks_ellipses = outlines == Outlines::ellipses && geometry.size.z > 1,
                     .rays = geometry.size.z == 1 ? 2 : kFanRays};
  for (int ray = 0; ray < probe.rays; ++ray) {
    const double angle = 2 * std::numbers::pi * ray / probe.rays;
    probe.cos[ray] = static_cast<float>(std::cos(angle));
    probe.sin[ray] = probe.rays == 2 ? 0 : static_cast<float>(std::sin(angle));
  }
  return probe;
}

}  // namespace

bool Section::is_hollow(float noise) const {
  return rim - peak > 0.1F * contrast() + noise;
}

bool Section::is_compact(float blur) const {
  const bool is_wide = radius > kUndimmedRadius * blur && open + hidden == 0;
  return is_wide || flatness > 1 ? aspect < 3.3F * flatness && irregularity < 0.42F
                                 : aspect < 2.2F && irregularity < 0.32F;
}

float Section::evidence(float blur) const {
  if (is_round()) return 1;
  if (open + hidden > 0.1F || !is_compact(blur)) return 0;
  return radius > kUndimmedRadius * blur ? 0.7F : open + hidden == 0 ? 0.25F : 0;
}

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

SectionImage prepare_sections(const Context& context, Image floats, double oversampling) {
  Geometry geometry = floats.geometry();
  geometry.spacing = geometry.spacing * oversampling;
  const double sigma = section_smoothing(geometry);
  const Image smoothed = gaussian_pass_over(context, std::move(floats), {sigma, sigma, sigma}, {0, 0.1});
  return {smoothed, section_blur(geometry),
          static_cast<float>(curvature_noise(context, smoothed, geometry.finest_spacing())), oversampling};
}

UnsetVector<Section> measure_sections(const Context& context, const SectionImage& image,
                                      std::span<const Cut> cuts, Outlines outlines) {
  if (image.remote_sections) {
    const std::vector<Section> sections = image.remote_sections({cuts.begin(), cuts.end()});
    return {sections.begin(), sections.end()};
  }
  UnsetVector<Section> sections(cuts.size());
  TUBULA_DISPATCH(measure_sections, context, probe_for(image, outlines), cuts, sections.data());
  return sections;
}

std::vector<Section> measure_sections(const SectionImage& image, const VoxelReader& voxel,
                                      const std::vector<Cut>& cuts) {
  SectionProbe probe = probe_for(image);
  probe.voxel = &voxel;
  std::vector<Section> sections(cuts.size());
  measure_cuts_cpu(probe, cuts.data(), std::ssize(cuts), sections.data());
  return sections;
}

std::vector<float> cast_rays(const Context& context, const SectionImage& image, std::span<const Ray> rays) {
  if (rays.empty()) return {};
  if (image.remote_rays) return image.remote_rays({rays.begin(), rays.end()});
  const Buffer<float> lengths(context, std::ssize(rays));
  TUBULA_DISPATCH(cast_rays, context, probe_for(image), Buffer<Ray>(context, rays), lengths);
  return lengths.to_vector(context);
}

std::vector<float> cast_rays(const SectionImage& image, const VoxelReader& voxel,
                             const std::vector<Ray>& rays) {
  SectionProbe probe = probe_for(image);
  probe.voxel = &voxel;
  std::vector<float> lengths(rays.size());
  follow_rays_cpu(probe, rays.data(), std::ssize(rays), lengths.data());
  return lengths;
}

std::vector<float> sample_values(const Context& context, const SectionImage& image,
                                 const std::vector<Vec3f>& places) {
  const Buffer<float> values(context, std::ssize(places));
  TUBULA_DISPATCH(sample_values, context, Sampler(image.floats), Buffer<Vec3f>(context, places), values);
  return values.to_vector(context);
}

}  // namespace tubula
