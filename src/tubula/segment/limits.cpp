#include "tubula/segment/limits.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/scatter.hpp"

namespace tubula {
namespace {

using WeightedValues = std::vector<std::pair<float, float>>;

/// The value that four fifths of the weight lie below, or 0 when there is none.
float upper_level(WeightedValues values) {
  const auto weight_of = [](auto first, auto last) {
    return std::accumulate(first, last, 0.0,
                           [](double sum, const auto& value) { return sum + value.second; });
  };
  auto first = values.begin();
  auto last = values.end();
  // Halving the range that holds it is quicker than sorting.
  for (double wanted = 0.8 * weight_of(first, last); last - first > 1;) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last);
    const double below = weight_of(first, middle);
    (below >= wanted ? last : first) = middle;
    if (below < wanted) wanted -= below;
  }
  return values.empty() ? 0 : first->first;
}

/// Sets a CT's floor and ceiling. Returns the contrast of its blood to soft tissue, if any blood is enhanced.
std::optional<float> limit_to_blood(const TubePieces& pieces, VesselLimits& limits) {
  // In Hounsfield units.
  constexpr float kLeastEnhanced = 130;
  constexpr float kMostEnhanced = 850;
  constexpr float kLowestCeiling = 500;
  WeightedValues peaks;
  std::vector<float> blurs;
  double enhanced_volume = 0;
  double other_volume = 0;
  for (const auto& [section, axis, length, sigma] : pieces) {
    if (!section.is_round() || section.radius < limits.undimmed_radius) continue;
    const float volume = length * section.radius * section.radius;
    const bool enhanced = section.peak > kLeastEnhanced && section.peak < kMostEnhanced;
    if (enhanced) peaks.emplace_back(section.peak, volume);
    blurs.push_back(section.edge_blur());
    (enhanced ? enhanced_volume : other_volume) += volume;
  }
  if (peaks.empty()) return std::nullopt;
  const float blood = upper_level(std::move(peaks));
  limits.ceiling = std::max(1.3F * blood, kLowestCeiling);
  // Without contrast agent the bright tubes are a few bones, and the vessels are those in lung or fat.
  if (enhanced_volume < other_volume / 2) return std::nullopt;
  limits.ct_blur = quantile(std::move(blurs), 0.5);
  limits.floor = std::min(blood / 3, kLeastEnhanced);
  return blood - VesselLimits::kSoftTissue;
}

}  // namespace

// Some values are soft tissue, and some are air. A crop may hold no air. Its tissue then lies around 40, and
// its fat or noise goes below 0, as no MR image's does.
Hounsfield hounsfield_units(const Context& context, const Image& floats) {
  const std::vector<float> values = scattered_values(context, floats);
  const auto share = [&](float low, float high) {
    return static_cast<double>(
               std::ranges::count_if(values, [&](float value) { return value > low && value < high; })) /
           static_cast<double>(values.size());
  };
  const double tissue = share(-120, 120);
  if (share(-1100, -700) > 0.002) return tissue > 0.05 ? Hounsfield::sure : Hounsfield::no;
  const bool plausible = tissue > 0.3 && share(-120, -1) > 0.002 && share(15, 80) > 0.4 * tissue;
  return plausible ? Hounsfield::possible : Hounsfield::no;
}

VesselLimits choose_limits(const SectionImage& image, Hounsfield hounsfield, const TubePieces& pieces,
                           const GivenLimits& given) {
  VesselLimits limits{.undimmed_radius = Section::kUndimmedRadius * image.blur};
  std::optional<float> blood_contrast;
  if (hounsfield == Hounsfield::sure) blood_contrast = limit_to_blood(pieces, limits);
  if (hounsfield == Hounsfield::possible) {
    // Other images can look so too. Leaving out only what is far brighter than blood does them little harm.
    VesselLimits of_ct = limits;
    limit_to_blood(pieces, of_ct);
    limits.ceiling = 1.25F * of_ct.ceiling;
  }
  limits.floor = static_cast<float>(given.floor.value_or(limits.floor));
  limits.ceiling = static_cast<float>(given.ceiling.value_or(limits.ceiling));

  // Weighted by wall area, so that neither one short stump nor many faint threads decide.
  WeightedValues contrasts;
  contrasts.reserve(pieces.size());
  for (const auto& [section, axis, length, sigma] : pieces) {
    if (section.is_round() && limits.admit(section))
      contrasts.emplace_back(section.contrast(), length * section.radius);
  }
  // Vessels in lung stand out far more than any in tissue can.
  const double contrast = std::min(upper_level(std::move(contrasts)), blood_contrast.value_or(INFINITY));
  limits.vessel_contrast = static_cast<float>(contrast);
  // Chance lines are far more common in two dimensions than in three.
  const double clear_of_noise = (image.floats.geometry().dimension() == 2 ? 4.5 : 2.5) * image.noise;
  const double high =
      given.high_contrast.value_or(std::max({contrast / 3, clear_of_noise, given.low_contrast.value_or(0)}));
  limits.high_contrast = static_cast<float>(high);
  limits.low_contrast = static_cast<float>(given.low_contrast.value_or(std::min(0.12 * contrast, high)));
  return limits;
}

}  // namespace tubula
