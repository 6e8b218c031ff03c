#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/pipeline/anatomy/liver.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"
#include "tubula/segment/tissue/organ.hpp"

namespace tubula {
namespace {

constexpr struct OrganVesselParameters {
  std::size_t min_blood_sections = 10;  ///< Fewer wide sections do not give the blood's level.
  double blood_quantile = 0.8;          ///< Partial volume dims the rest.
  float low_in_noise = 2.6F;            ///< Hysteresis: the low threshold, in standard deviations
  float low_in_blood = 0.12F;           ///< or as a share of the blood's contrast;
  float high_in_noise = 5;              ///< and the high one, which noise does not reach.
  float quiet_contrast_to_noise = 20;   ///< Above this, smoothing only widens the vessels.
  float ceiling_in_blood = 2;           ///< Calcifications, clips and embolic oil are brighter.
} kOrgan;

/// It takes the place of most of the Gaussian. On real liver that gains nothing, so it runs only when asked.
Image diffused(const Context& context, const Image& excess) {
  const double voxel = excess.geometry().finest_spacing();
  VedOptions options{.iterations = 3, .diffusion_time = 0.3 * voxel * voxel};
  for (const double voxels : {1.4, 2.4, 4.0, 6.5}) options.sigmas.push_back(voxels * voxel);
  return to_device(context, ved(context, excess, options).image);
}

/// What stands out from the tissue at one degree of smoothing. Grey values count from the tissue's.
struct Candidates {
  Projections projections;
  SectionImage sections;
  float noise = 0;
  VesselLimits limits;
  Network network;
};

/// The brightness of the wide vessels, or 0 if there are none. Weighed by length, lesions count for little.
float blood_level(const Candidates& found) {
  std::vector<float> peaks;
  for (const Path& path : found.network.paths) {
    for (const Sample& sample : path.samples) {
      const Section& section = sample.section;
      if (sample.trusted && section.radius > 2 * found.sections.blur && found.limits.is_clear(section))
        peaks.push_back(section.peak);
    }
  }
  return peaks.size() < kOrgan.min_blood_sections ? 0 : quantile(peaks, kOrgan.blood_quantile);
}

/// Within `room`. `blood` is that of an earlier search, or 0.
Candidates search(const Context& context, const Organ& organ, const Image& room, const Image& excess,
                  double sigma, float blood, const AnalyzeOptions& options) {
  Candidates found;
  found.sections =
      smooth_for_sections(context, gaussian(context, excess, {sigma, sigma, sigma}), found.projections);
  SectionImage& sections = found.sections;
  sections.blur = std::hypot(sections.blur, static_cast<float>(sigma));
  // A made image may have no noise at all.
  found.noise =
      std::max(organ.spread_of(sections.floats).width, 0.01F * organ.quantile_of(sections.floats, 0.995));
  // The spread of second differences, which the zeros around the organ would hide.
  sections.noise = 0.3F * found.noise;

  // Lone specks of noise pass the low threshold, but are no tubes and reach no high one.
  const double low = options.low_contrast.value_or(
      std::min<double>(std::max(kOrgan.low_in_noise * found.noise, kOrgan.low_in_blood * blood),
                       options.high_contrast.value_or(INFINITY)));
  found.limits.low_contrast = static_cast<float>(low);
  found.limits.high_contrast = static_cast<float>(
      options.high_contrast.value_or(std::max<double>({kOrgan.high_in_noise * found.noise, blood / 3, low})));
  const Image above = between(context, sections.floats, found.limits.low_contrast);
  found.network =
      skeleton_of(context, without_cavities(context, to_mask(context, multiply(context, above, room))));
  measure(context, sections, found.network);
  found.limits.vessel_contrast = blood_level(found);
  return found;
}

Candidates find_candidates(const Context& context, const Organ& organ, const Image& room, Image excess,
                           const AnalyzeOptions& options) {
  const double voxel = excess.geometry().finest_spacing();
  const bool diffuse = options.denoise.value_or(false);
  if (diffuse) excess = diffused(context, excess);
  Candidates found = search(context, organ, room, excess, diffuse ? 0.4 * voxel : voxel, 0, options);
  // A quiet scan is searched again without the smoothing, which only widens its vessels.
  const float blood = found.limits.vessel_contrast;
  if (blood < kOrgan.quiet_contrast_to_noise * found.noise) return found;
  found = {};
  return search(context, organ, room, excess, 0, blood, options);
}

}  // namespace

Segmentation segment_liver(Scan& scan) {
  const Context& context = scan.context();
  AnalyzeOptions& settings = scan.settings();
  if (scan.image().geometry().dimension() == 2)
    scan.warn("in a single slice, the vessels that cross it are left out; give the whole scan");
  Liver liver = locate_liver(scan);
  const Organ organ(context, to_device(context, liver.mask));
  auto [excess, tissue] = organ.flatten(liver.floats);
  const Image room = add_trunks(context, organ, tissue, liver, excess);
  liver.floats = {};
  end_stage(context, "flattening");
  Candidates candidates = find_candidates(context, organ, room, std::move(excess), settings);

  VesselLimits& limits = candidates.limits;
  const float zero = tissue + scan.hounsfield().water;
  if (limits.vessel_contrast > 0 && !settings.dark)
    limits.ceiling = kOrgan.ceiling_in_blood * limits.vessel_contrast;
  if (settings.ceiling) limits.ceiling = static_cast<float>(*settings.ceiling - zero);
  // Around a faint vessel, half its peak lies within the noise.
  limits.lowest_wall = limits.low_contrast;
  record(limits, zero, settings);
  settings.denoise = settings.denoise.value_or(false);
  const auto name = [&scan, liver, greys = candidates.sections.floats](Analysis& analysis) {
    name_liver(scan, liver, greys, analysis);
  };
  return {
      .centerlines = std::move(candidates.network),
      .greys = std::move(candidates.sections),
      .projections = std::move(candidates.projections),
      .limits = limits,
      .prune = [depth = distance_transform(context, room)](
                   const Context& same, Network& network) { drop_paths_along_border(same, depth, network); },
      .examined = liver.volume,
      .name = name};
}

}  // namespace tubula
