#include "tubula/segment/tubes/limits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/statistics.hpp"

namespace tubula {
namespace {

/// In Hounsfield units: glands, cartilage and much marrow.
constexpr float kDenseTissue = 120;
/// The share of the contrast from which a voxel is surely lumen, and not a seam between two.
constexpr float kLumenShare = 0.72F;

std::optional<LumenSeed> plain_seed(const Section& section, const VesselLimits& limits) {
  const float contrast = section.contrast();
  if (contrast < std::max({limits.high_contrast, limits.vessel_contrast / 2, 4 * limits.noise}))
    return std::nullopt;
  const float brightest = VesselLimits::kBrightest * std::max(contrast, limits.vessel_contrast);
  return LumenSeed{.centre = section.centre,
                   .radius = section.radius,
                   .peak = section.peak,
                   .background = section.background,
                   .floor = section.background + kLumenShare * contrast,
                   .ceiling = std::min(limits.ceiling, section.background + brightest)};
}

/// Growth multiplies a mistake, so bone and cartilage must not pass.
bool is_sure_blood(const Section& section, const VesselLimits& limits) {
  const float contrast = section.peak - VesselLimits::kSoftTissue;
  return limits.is_clean(section) &&
         section.peak > kDenseTissue + std::max(0.3F * (limits.blood - kDenseTissue), 25.0F) &&
         section.brightest < section.peak + contrast / 4 + 2 * limits.noise;
}

std::optional<LumenSeed> blood_seed(Section section, const VesselLimits& limits) {
  constexpr float kNarrowestCanal = 3;  // In mm. Most marrow spaces are narrower.
  // Where a lung's vessel enters the mediastinum, tissue takes the place of gas.
  section.background = std::max(section.background, VesselLimits::kSoftTissue);
  std::optional<LumenSeed> seed = plain_seed(section, limits);
  if (!seed) return std::nullopt;
  const float blood = std::min(section.peak, limits.blood);
  seed->floor = std::lerp(kDenseTissue, blood, kLumenShare);
  // The heart's two sides are not equally bright. Only a wide front may allow for that, or it would enter a
  // kidney.
  seed->wide_floor = std::lerp(kDenseTissue, blood, 0.55F);
  seed->least_bore = kNarrowestCanal;
  // Nothing beside a vessel is as bright as this, so it may narrow, as the true lumen of a dissection does.
  if (seed->wide_floor > 2.5F * kDenseTissue) seed->enough_bore = 1.3F * kNarrowestCanal;
  return seed;
}

}  // namespace

VesselLimits choose_limits(const SectionImage& image, const Blood& blood, const TubePieces& pieces,
                           const GivenLimits& given) {
  VesselLimits limits = blood.limits;
  limits.blur = image.blur;
  limits.noise = image.noise;
  limits.floor = static_cast<float>(given.floor.value_or(limits.floor));
  limits.ceiling = static_cast<float>(given.ceiling.value_or(limits.ceiling));

  // Weighted by wall area, so that neither one short stump nor many faint threads decide. Flat ones
  // count only where none is round.
  WeightedValues contrasts;
  contrasts.reserve(pieces.size());
  for (const auto& [section, axis, length, sigma] : pieces) {
    if (section.evidence(image.blur) > 0.5F && limits.admit(section))
      contrasts.emplace_back(section.contrast(), length * section.radius * (section.is_round() ? 1 : 0.01F));
  }
  // Vessels in lung stand out far more than any in tissue can.
  const double contrast = std::min(weighted_quantile(std::move(contrasts), 0.8), blood.contrast);
  limits.vessel_contrast = static_cast<float>(contrast);
  // Chance lines are far more common in two dimensions than in three.
  const double clear_of_noise = (image.floats.geometry().dimension() == 2 ? 4.5 : 2.5) * image.noise;
  const double high =
      given.high_contrast.value_or(std::max({contrast / 3, clear_of_noise, given.low_contrast.value_or(0)}));
  limits.high_contrast = static_cast<float>(high);
  limits.low_contrast = static_cast<float>(given.low_contrast.value_or(std::min(0.12 * contrast, high)));
  return limits;
}

std::vector<LumenSeed> lumen_seeds(const TubePieces& pieces, const VesselLimits& limits,
                                   const SectionImage& image, const std::vector<Section>& pools) {
  const auto least_radius = static_cast<float>(1.4 * image.floats.geometry().finest_spacing());
  const std::optional<LumenSeed> undiluted = undiluted_seed(limits);
  std::vector<LumenSeed> seeds;
  const auto add = [&](const std::optional<LumenSeed>& seed) {
    if (seed) seeds.push_back(*seed);
  };
  for (const TubePiece& piece : pieces) {
    const Section& section = piece.section;
    if (section.radius < least_radius || section.evidence(image.blur) < 0.5F) continue;
    if (undiluted && limits.is_undiluted(section)) {
      if (!limits.is_clean(section)) continue;
      seeds.emplace_back(*undiluted).centre = section.centre;
      seeds.back().radius = section.radius;
    } else if (limits.blood == 0) {
      add(plain_seed(section, limits));
    } else if (is_sure_blood(section, limits)) {
      add(blood_seed(section, limits));
    }
  }
  for (const Section& pool : pools) add(blood_seed(pool, limits));
  return seeds;
}

std::optional<LumenSeed> undiluted_seed(const VesselLimits& limits) {
  constexpr float kRadius = 6;  // In mm. So it is at least as thick as that, which no cortex is.
  if (limits.blood == 0) return std::nullopt;
  const float wall = std::max(limits.ceiling, 380.0F);
  return LumenSeed{.radius = kRadius,
                   .peak = 2 * wall,
                   .background = 0,
                   .floor = 1.1F * wall,
                   .ceiling = INFINITY,
                   .highest_wall = wall};
}

}  // namespace tubula
