#include <algorithm>
#include <utility>

#include "tubula/compute/tasks.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"
#include "tubula/segment/tissue/local_threshold.hpp"
#include "tubula/segment/tubes/limits.hpp"

namespace tubula {
namespace {

constexpr struct AngiogramParameters {
  float denoise_below_noises = 4.5F;  ///< A contrast-to-noise ratio of 2.8. Above, no branch is gained.
  double section_noise_ratio = 2.2;   ///< What smoothing by less than a voxel leaves.
} kAngiogram;

bool can_denoise(const Scan& scan) {
  try {
    require_room_to_denoise(scan.context(), scan.image());
  } catch (const Error& error) {
    scan.warn(std::string("this noisy scan was not denoised: ") + error.what());
    return false;
  }
  return true;
}

/// In 2D, diffusion draws lines in pure noise.
bool needs_denoising(const SectionImage& greys, const VesselLimits& limits) {
  return greys.floats.geometry().dimension() == 3 && limits.vessel_contrast > 0 &&
         limits.vessel_contrast < kAngiogram.denoise_below_noises * greys.noise;
}

/// The scan's grey values, ready for sections.
TubeSearch read_greys(Scan& scan) {
  const Context& context = scan.context();
  const bool denoise = scan.settings().denoise.value_or(false);
  TubeSearch search;
  Image floats = scan.read();
  if (scan.hounsfield().certainty != Hounsfield::Certainty::sure)
    search.optical_axis = optical_axis(context, floats);
  const double factor = oversampling(context, floats);
  if (denoise) {
    floats = denoised(context, floats);
    end_stage(context, "denoising");
  }
  search.found.greys = smooth_for_sections(context, std::move(floats), search.found.projections, factor);
  SectionImage& greys = search.found.greys;

  const double most_noise =
      kAngiogram.section_noise_ratio * scan.hounsfield().most_noise(greys.floats.geometry().finest_spacing());
  greys.noise = std::min(greys.noise, static_cast<float>(most_noise));
  return search;
}

TubeSearch search_once(Scan& scan) {
  const Context& context = scan.context();
  const AnalyzeOptions& settings = scan.settings();
  TubeSearch search = read_greys(scan);
  const SectionImage& greys = search.found.greys;
  const Geometry& grid = greys.floats.geometry();
  const Hounsfield& units = scan.hounsfield();
  search.sigmas = settings.sigmas.empty() ? ridge_sigmas(greys) : ascending(settings.sigmas);
  const auto ridges = find_ridge_points(context, greys, search.sigmas, units);
  end_stage(context, "finding ridges");
  for (const RidgePoints& scale : ridges) search.crests += std::ssize(scale.cuts);
  // A body has flat bones and muscles. Its flat vessels are grown from round ones.
  const bool has_body = units.certainty == Hounsfield::Certainty::sure;
  search.pieces = confirm_tubes(context, greys, ridges, has_body ? Outlines::circles : Outlines::ellipses);
  end_stage(context, "confirming tubes");

  GivenLimits given{settings.low_contrast, settings.high_contrast, settings.floor, settings.ceiling};
  for (std::optional<double>* level : {&given.floor, &given.ceiling}) {
    if (*level) **level -= units.water;
  }
  Pyramid& pyramid = search.pyramid.emplace(context, greys.floats);
  const Blood blood =
      find_blood(context, pyramid, greys, units, given, search.pieces, [&](const Vec3f& place) {
        return settings.preset == Preset::lung && scan.region().contains(grid, place);
      });
  // The blood's value is best seen in the wide vessels, which may lie outside the region.
  if (!scan.region().is_whole()) {
    search.pieces = filtered(context, search.pieces, [&](const TubePiece& piece) {
      return scan.region().contains(grid, piece.section.centre);
    });
  }
  search.lacks_contrast_agent = blood.only_in_lung;
  const VesselLimits& limits =
      search.found.limits.emplace(choose_limits(context, greys, blood, search.pieces, given));
  search.pieces =
      filtered(context, search.pieces, [&](const TubePiece& piece) { return limits.admit(piece.section); });
  end_stage(context, "choosing limits");
  return search;
}

Segmentation grow_from(Scan& scan, TubeSearch search) {
  const Context& context = scan.context();
  Segmentation found = std::move(search.found);
  const Image& greys = found.greys.floats;
  if (!search.lacks_contrast_agent) {
    const std::vector<Section> pools = find_blood_pools(context, *search.pyramid, *found.limits);
    found.grown = GrownLumen(context, *search.pyramid,
                             lumen_seeds(context, search.pieces, *found.limits, found.greys, pools),
                             undiluted_seed(*found.limits));
    end_stage(context, "growing");
  }
  search.pyramid.reset();
  found.lumen = paint(context, greys, rough_strokes(context, search.pieces, *found.limits, found.greys.blur));
  found.grown.add_to(context, greys, found.lumen);
  end_stage(context, "painting tubes");
  if (*scan.settings().denoise) {
    search = {};
    found.denoised = std::exchange(found.greys, {});
    found.greys = prepare_sections(context, scan.read(), found.denoised.oversampling);
  }
  return found;
}

Segmentation adopt(Scan& scan, Segmentation found, Foreground foreground) {
  AnalyzeOptions& settings = scan.settings();
  settings.preset = Preset::microscopy;
  settings.low_contrast = foreground.low_contrast;
  settings.denoise = settings.denoise.value_or(false);
  found.lumen = std::move(foreground.mask);
  found.limits.reset();
  found.prune = drop_unmeasured_twigs;
  return found;
}

/// Searches again if the first search shows that the scan needs denoising.
TubeSearch search_until_settled(Scan& scan) {
  AnalyzeOptions& settings = scan.settings();
  std::optional<TubeSearch> search = search_once(scan);
  if (!settings.denoise) {
    settings.denoise = needs_denoising(search->found.greys, *search->found.limits) && can_denoise(scan);
    if (*settings.denoise) {
      search.reset();
      search.emplace(search_once(scan));
    }
  }

  settings.sigmas = search->sigmas;
  record(*search->found.limits, scan.hounsfield().water, settings);
  return std::move(*search);
}

}  // namespace

TubeSearch search_tubes(Scan& scan) {
  TubeSearch search = search_until_settled(scan);
  scan.settings().preset = Preset::angio;
  if (search.lacks_contrast_agent) {
    scan.warn(worded(
        "this CT seems to have no contrast agent, so vessels were sought in the lungs alone; give <floor> to "
        "seek them elsewhere too"));
  }
  return search;
}

Segmentation segment_tubes(Scan& scan) {
  return grow_from(scan, search_until_settled(scan));
}

Segmentation segment_angiogram(Scan& scan) {
  return grow_from(scan, search_tubes(scan));
}

Segmentation segment_microscopy(Scan& scan) {
  TubeSearch search = read_greys(scan);
  Foreground foreground = threshold_locally(scan.context(), search.found.greys.floats,
                                            search.optical_axis.value_or(2), scan.settings().low_contrast);
  return adopt(scan, std::move(search.found), std::move(foreground));
}

Segmentation segment_angiogram_or_microscopy(Scan& scan) {
  const Context& context = scan.context();
  AnalyzeOptions& settings = scan.settings();
  const AnalyzeOptions given = settings;
  TubeSearch search = search_tubes(scan);
  // Thick slices alone may be an MR's, whose blood is smooth and round.
  if (!search.optical_axis || !applies(recipe_of(Preset::microscopy), given))
    return grow_from(scan, std::move(search));
  const SectionImage& greys = search.found.greys;
  Foreground foreground = threshold_locally(context, greys.floats, *search.optical_axis, given.low_contrast);
  if (!is_optical(context, greys, search.pieces, foreground)) return grow_from(scan, std::move(search));
  const std::optional<bool> denoise = settings.denoise;
  settings = given;
  settings.denoise = denoise;
  return adopt(scan, std::move(search.found), std::move(foreground));
}

}  // namespace tubula
