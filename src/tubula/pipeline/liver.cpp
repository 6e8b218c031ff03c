#include "tubula/pipeline/liver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/overflow.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/crop.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/gaussian.hpp"
#include "tubula/filters/orient.hpp"
#include "tubula/filters/paste.hpp"
#include "tubula/filters/voxelwise.hpp"
#include "tubula/graph/evidence.hpp"
#include "tubula/graph/refine.hpp"
#include "tubula/graph/rim.hpp"
#include "tubula/graph/simplify.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/region.hpp"
#include "tubula/pipeline/selection.hpp"
#include "tubula/pipeline/settings.hpp"
#include "tubula/segment/organ.hpp"

namespace tubula {
namespace {

/// The box around the set voxels of a uint8 mask, with room for smoothing. It is empty if none is set.
VoxelBox box_around(const Context& context, const Image& mask) {
  constexpr Index kMargin = 4;
  const Projections projections = project(context, mask);
  const Index3& size = mask.geometry().size;
  VoxelBox box{size, {}};
  const auto take = [&](int axis, Index i) {
    box.begin[axis] = std::min(box.begin[axis], std::max<Index>(i - kMargin, 0));
    box.end[axis] = std::max(box.end[axis], std::min(i + 1 + kMargin, size[axis]));
  };
  for (const int across : {0, 1}) {
    const Projection& view = projections.along[1 - across];
    for (Index z = 0; z < view.height; ++z) {
      for (Index i = 0; i < view.width; ++i) {
        if (view.at(i, z) == 0) continue;
        take(across, i);
        take(2, z);
      }
    }
  }
  return box;
}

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
  constexpr std::size_t kFewestSections = 10;
  std::vector<float> peaks;
  for (const Path& path : found.network.paths) {
    for (const Sample& sample : path.samples) {
      const Section& section = sample.section;
      if (sample.trusted && section.radius > 2 * found.sections.blur && found.limits.is_clear(section))
        peaks.push_back(section.peak);
    }
  }
  return peaks.size() < kFewestSections ? 0 : quantile(peaks, 0.8);
}

/// `blood` is that of an earlier search, or 0.
Candidates search(const Context& context, const Organ& organ, const Image& excess, double sigma, float blood,
                  const AnalyzeOptions& options) {
  Candidates found;
  found.sections =
      prepare(context, gaussian(context, excess, {sigma, sigma, sigma}), false, found.projections);
  SectionImage& sections = found.sections;
  sections.blur = std::hypot(sections.blur, static_cast<float>(sigma));
  // A made image may have no noise at all.
  found.noise =
      std::max(organ.spread_of(sections.floats).width, 0.01F * organ.quantile_of(sections.floats, 0.995));
  // The spread of second differences, which the zeros around the organ would hide.
  sections.noise = 0.3F * found.noise;

  // Lone specks of noise pass the low threshold, but are no tubes and reach no high one.
  const double low = options.low_contrast.value_or(std::min<double>(
      std::max(2.6F * found.noise, 0.12F * blood), options.high_contrast.value_or(INFINITY)));
  found.limits.low_contrast = static_cast<float>(low);
  found.limits.high_contrast =
      static_cast<float>(options.high_contrast.value_or(std::max<double>({5 * found.noise, blood / 3, low})));
  const Image above = between(context, sections.floats, found.limits.low_contrast);
  found.network = skeleton_of(context, to_mask(context, multiply(context, above, organ.inside())));
  measure(context, sections, found.network);
  found.limits.vessel_contrast = blood_level(found);
  return found;
}

Candidates find_candidates(const Context& context, const Organ& organ, Image excess,
                           const AnalyzeOptions& options) {
  const double voxel = excess.geometry().finest_spacing();
  const bool diffuse = options.denoise.value_or(false);
  if (diffuse) excess = diffused(context, excess);
  Candidates found = search(context, organ, excess, diffuse ? 0.4 * voxel : voxel, 0, options);
  // A quiet scan is searched again without the smoothing, which only widens its vessels.
  const float blood = found.limits.vessel_contrast;
  if (blood < 20 * found.noise) return found;
  found = {};
  return search(context, organ, excess, 0, blood, options);
}

/// `image` and `within` are cut to the organ's box.
Analysis analyze_organ(const Context& context, const Image& image, const Image& within,
                       const AnalyzeOptions& options) {
  Analysis analysis{.settings = options};
  const Geometry& geometry = image.geometry();
  const Region region(context, within, geometry, geometry);
  analysis.examined = region.size();
  const Organ organ(context, to_canonical(context, within));
  auto [excess, tissue] = organ.flatten(to_float(context, to_canonical(context, image), options.dark));
  end_stage(context, "flattening");
  Candidates found = find_candidates(context, organ, std::move(excess), options);
  end_stage(context, "segmenting");

  // Calcifications, clips and embolic oil are much brighter than blood.
  VesselLimits& limits = found.limits;
  if (limits.vessel_contrast > 0 && !options.dark) limits.ceiling = 2 * limits.vessel_contrast;
  if (options.ceiling) limits.ceiling = static_cast<float>(*options.ceiling - tissue);
  VesselLimits recorded = limits;
  recorded.ceiling += tissue;
  record(recorded, *analysis.settings);
  analysis.settings->denoise = options.denoise.value_or(false);

  // Lesions, and plates along the border, have no tube's cross-section and go here.
  Network& network = found.network;
  const Image depth = distance_transform(context, organ.inside());
  fit(context, found.sections, network, [&] {
    do {
      drop_rim_runners(context, depth, network);
      drop_unsupported(context, network, limits);
    } while (simplify(network));
  });
  const BlurModel model = BlurModel::fitted(context, network, found.sections.blur);
  region.keep_inside(network);
  keep_seeded(context, image, network, options.seeds, analysis.warnings);

  // Around a faint vessel, half its peak lies within the noise.
  Image& floats = found.sections.floats;
  floats = multiply(context, floats, between(context, floats, limits.low_contrast));
  const Image mask = paint_vessels(context, found.sections, network, model, limits.ceiling);
  analysis.mask = to_host(context, from_canonical(context, mask, geometry));
  region.keep_inside(analysis.mask);
  end_stage(context, "mask");
  report(context, network, model, found.projections, analysis);
  if (network.paths.empty()) {
    analysis.warnings.emplace_back(
        options.dark ? "no dark vessels were found in the organ"
                     : "no bright vessels were found in the organ; if they are dark, use --dark");
  }
  return analysis;
}

void check_applies(const AnalyzeOptions& options) {
  if (options.within.empty())
    throw Error(ErrorKind::usage, "--preset liver needs a mask of the liver; give one with --within MASK");
  if (!options.sigmas.empty())
    throw Error(ErrorKind::usage, "--preset liver does not search by scale; leave out --sigmas");
  if (options.floor) {
    throw Error(
        ErrorKind::usage,
        "--preset liver takes the tissue's level from the organ; use --low-contrast in place of --floor");
  }
}

}  // namespace

Analysis analyze_liver(const Context& context, const Image& image, const AnalyzeOptions& options) {
  check_applies(options);
  AnalyzeOptions settings = checked(options, image.geometry());
  settings.sigmas.clear();
  // The box is found on the host, so that only its part of the scan goes to a GPU.
  const Context host = overflow_context(context);
  const Image binary = to_mask(host, to_host(context, options.within));
  const Image within = stored_like(host, binary, image.geometry());
  const VoxelBox box = box_around(host, within);
  if (box.end.x == 0)
    throw Error(ErrorKind::input, "the --within mask is zero everywhere; give one that marks the liver");

  std::vector<std::string> warnings;
  if (image.geometry().dimension() == 2)
    warnings.emplace_back("in a single slice, the vessels that cross it are left out; give the whole scan");
  const Image placed = placed_for_measuring(to_host(context, image), warnings);
  const Image organ = crop(within.with_geometry(placed.geometry()), box.begin, box.end);
  Analysis analysis = within_memory(
      context, crop(placed, box.begin, box.end),
      [&](const Context& holder, const Image& part) { return analyze_organ(holder, part, organ, settings); });
  Image mask(image.geometry(), PixelType::uint8);
  paste(analysis.mask, box.begin, mask);
  analysis.mask = mask;
  analysis.warnings.insert(analysis.warnings.end(), warnings.begin(), warnings.end());
  return analysis;
}

}  // namespace tubula
