#include "tubula/segment/tubes/limits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/tasks.hpp"
#include "tubula/core/statistics.hpp"

namespace tubula {
namespace {

constexpr struct ThresholdParameters {
  float dense_tissue_hu = 120;       ///< Glands, cartilage and much marrow.
  float lumen_share = 0.72F;         ///< Of the contrast. Less may be a seam between two lumens.
  float wide_lumen_share = 0.55F;    ///< The same for chambers, which are unevenly bright.
  float seed_contrast_to_noise = 4;  ///< A fainter seed would grow into noise.
  float seed_blood_share = 0.3F;     ///< A seed lies this far from dense tissue toward blood,
  float seed_margin_hu = 25.0F;      ///< and at least this far.
  double seed_radius_voxels = 1.4;   ///< A thinner tube does not show its own brightness.
  float marrow_width_mm = 3;         ///< Most marrow spaces are narrower.
  double contrast_quantile = 0.8;    ///< Gives the typical vessel, which blur has not dimmed.
  double high_divisor = 3;           ///< Hysteresis: the high threshold is its contrast over this,
  double high_in_noise_2d = 4.5;     ///< and clear of the noise;
  double high_in_noise_3d = 2.5;
  double low_share = 0.12;           ///< the low one is this share of it.
  float undiluted_radius_mm = 6;     ///< No cortex is as thick as the vein of injection.
  float undiluted_wall_hu = 380.0F;  ///< That vein is outlined no lower.
} kLimits;

std::optional<LumenSeed> plain_seed(const Section& section, const VesselLimits& limits) {
  const float contrast = section.contrast();
  if (contrast < std::max({limits.high_contrast, limits.vessel_contrast / 2,
                           kLimits.seed_contrast_to_noise * limits.noise}))
    return std::nullopt;
  const float brightest = VesselLimits::kBrightest * std::max(contrast, limits.vessel_contrast);
  return LumenSeed{.centre = section.centre,
                   .radius = section.radius,
                   .peak = section.peak,
                   .background = section.background,
                   .floor = section.background + kLimits.lumen_share * contrast,
                   .ceiling = std::min(limits.ceiling, section.background + brightest)};
}

/// Growth multiplies a mistake, so bone and cartilage must not pass.
bool is_sure_blood(const Section& section, const VesselLimits& limits) {
  const float contrast = section.peak - VesselLimits::kSoftTissue;
  return limits.is_clean(section) &&
         section.peak > kLimits.dense_tissue_hu +
                            std::max(kLimits.seed_blood_share * (limits.blood - kLimits.dense_tissue_hu),
                                     kLimits.seed_margin_hu) &&
         section.brightest < section.peak + contrast / 4 + 2 * limits.noise;
}

std::optional<LumenSeed> blood_seed(Section section, const VesselLimits& limits) {
  // Where a lung's vessel enters the mediastinum, tissue takes the place of gas.
  section.background = std::max(section.background, VesselLimits::kSoftTissue);
  std::optional<LumenSeed> seed = plain_seed(section, limits);
  if (!seed) return std::nullopt;
  const float blood = std::min(section.peak, limits.blood);
  seed->floor = std::lerp(kLimits.dense_tissue_hu, blood, kLimits.lumen_share);
  // Only a wide front may allow for uneven blood, or it would enter a kidney.
  seed->wide_floor = std::lerp(kLimits.dense_tissue_hu, blood, kLimits.wide_lumen_share);
  seed->min_diameter_by_bone = kLimits.marrow_width_mm;
  // Nothing beside a vessel is as bright as this, so it may narrow, as the true lumen of a dissection does.
  if (seed->wide_floor > 2.5F * kLimits.dense_tissue_hu)
    seed->sufficient_diameter = 1.3F * kLimits.marrow_width_mm;
  return seed;
}

}  // namespace

VesselLimits choose_limits(const Context& context, const SectionImage& image, const Blood& blood,
                           const TubePieces& pieces, const GivenLimits& given) {
  VesselLimits limits = blood.limits;
  limits.blur = image.blur;
  limits.noise = image.noise;
  limits.floor = static_cast<float>(given.floor.value_or(limits.floor));
  limits.ceiling = static_cast<float>(given.ceiling.value_or(limits.ceiling));

  // Weighted by wall area, so that neither one short stump nor many faint threads decide. Flat ones
  // count only where none is round.
  WeightedValues contrasts = collected(context, pieces, [&](const TubePiece& piece) {
    const Section& section = piece.section;
    const float weight = piece.length * section.radius * (section.is_round() ? 1 : 0.01F);
    const bool counts = section.evidence(image.blur) > 0.5F && limits.admit(section);
    return counts ? std::optional(std::pair(section.contrast(), weight)) : std::nullopt;
  });
  // Vessels in lung stand out far more than any in tissue can.
  const double contrast =
      std::min(weighted_quantile(std::move(contrasts), kLimits.contrast_quantile), blood.contrast);
  limits.vessel_contrast = static_cast<float>(contrast);
  // Chance lines are far more common in two dimensions than in three.
  const double clear_of_noise =
      (image.floats.geometry().dimension() == 2 ? kLimits.high_in_noise_2d : kLimits.high_in_noise_3d) *
      image.noise;
  const double high = given.high_contrast.value_or(
      std::max({contrast / kLimits.high_divisor, clear_of_noise, given.low_contrast.value_or(0)}));
  limits.high_contrast = static_cast<float>(high);
  limits.low_contrast =
      static_cast<float>(given.low_contrast.value_or(std::min(kLimits.low_share * contrast, high)));
  return limits;
}

std::vector<LumenSeed> lumen_seeds(const Context& context, const TubePieces& pieces,
                                   const VesselLimits& limits, const SectionImage& image,
                                   const std::vector<Section>& pools) {
  const auto least_radius =
      static_cast<float>(kLimits.seed_radius_voxels * image.floats.geometry().finest_spacing());
  const std::optional<LumenSeed> undiluted = undiluted_seed(limits);
  std::vector<LumenSeed> seeds =
      collected(context, pieces, [&](const TubePiece& piece) -> std::optional<LumenSeed> {
        const Section& section = piece.section;
        if (section.radius < least_radius || section.evidence(image.blur) < 0.5F) return std::nullopt;
        if (undiluted && limits.is_undiluted(section)) {
          LumenSeed seed = *undiluted;
          seed.centre = section.centre;
          seed.radius = section.radius;
          return limits.is_clean(section) ? std::optional(seed) : std::nullopt;
        }
        if (limits.blood == 0) return plain_seed(section, limits);
        return is_sure_blood(section, limits) ? blood_seed(section, limits) : std::nullopt;
      });
  for (const Section& pool : pools) {
    if (const auto seed = blood_seed(pool, limits)) seeds.push_back(*seed);
  }
  return seeds;
}

std::optional<LumenSeed> undiluted_seed(const VesselLimits& limits) {
  if (limits.blood == 0) return std::nullopt;
  const float wall = std::max(limits.ceiling, kLimits.undiluted_wall_hu);
  return LumenSeed{.radius = kLimits.undiluted_radius_mm,
                   .peak = 2 * wall,
                   .background = 0,
                   .floor = 1.1F * wall,
                   .ceiling = INFINITY,
                   .highest_wall = wall};
}

}  // namespace tubula
