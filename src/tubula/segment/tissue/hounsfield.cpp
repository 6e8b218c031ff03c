#include "tubula/segment/tissue/hounsfield.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/filters/values/scatter.hpp"

namespace tubula {

constexpr struct HounsfieldParameters {
  double reference_sigma_mm = 1.4;  ///< At this scale, white noise of 50 HU in such voxels
  double reference_noise_hu = 7;    ///< spreads the second derivative this much.
  double min_air_share = 0.002;     ///< Of all voxels. A body in air has more of it,
  double min_body_share = 0.05;     ///< and more soft tissue.
  double min_crop_share = 0.3;      ///< A crop without air has this much,
  double min_fat_share = 0.002;     ///< and some values below water, as MR has not.
  double min_peak_share = 0.4;      ///< Of the tissue, in the narrow peaks of fat and muscle.
} kHounsfield;

double Hounsfield::most_noise(double sigma) const {
  return certainty == Certainty::sure
             ? kHounsfield.reference_noise_hu *
                   std::max(std::pow(kHounsfield.reference_sigma_mm / sigma, 1.5), 1.0)
             : INFINITY;
}

Hounsfield hounsfield_units(const Context& context, const Image& floats, bool in_air) {
  const std::vector<float> values = scattered_values(context, floats);
  // Scanners store 0 HU as 1024, and some converters leave it so.
  for (const float water : {0.0F, 1024.0F}) {
    const auto share = [&](float low, float high) {
      const auto is_between = [&](float value) { return value - water > low && value - water < high; };
      return static_cast<double>(std::ranges::count_if(values, is_between)) /
             static_cast<double>(values.size());
    };
    const double tissue = share(-130, 150);
    // An MR image has no negative values, but may have its tissue near 1024. Its peak is then far broader,
    // or neither fat's nor soft tissue's.
    const bool is_broad = tissue < 3 * std::max(share(-410, -130), share(150, 430));
    if (water != 0 && (is_broad || share(-130, -70) + share(15, 80) < kHounsfield.min_peak_share * tissue))
      continue;
    if (share(-1100, -700) > kHounsfield.min_air_share) {
      if (tissue > kHounsfield.min_body_share) return {Hounsfield::Certainty::sure, water};
    } else if (tissue > kHounsfield.min_crop_share &&
               (in_air || share(-130, -1) > kHounsfield.min_fat_share) &&
               share(15, 80) > kHounsfield.min_peak_share * tissue) {
      return {Hounsfield::Certainty::possible, water};
    }
  }
  return {};
}

}  // namespace tubula
