#include "tubula/segment/tissue/hounsfield.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/filters/values/scatter.hpp"

namespace tubula {

double Hounsfield::most_noise(double sigma) const {
  // White noise of 50 HU in voxels of this size gives this much. Smoothing averages it over a volume.
  constexpr double kScale = 1.4;
  constexpr double kNoise = 7;
  return certainty == Certainty::sure ? kNoise * std::max(std::pow(kScale / sigma, 1.5), 1.0) : INFINITY;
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
    if (water != 0 && (is_broad || share(-130, -70) + share(15, 80) < 0.4 * tissue)) continue;
    if (share(-1100, -700) > 0.002) {
      if (tissue > 0.05) return {Hounsfield::Certainty::sure, water};
    } else if (tissue > 0.3 && (in_air || share(-130, -1) > 0.002) && share(15, 80) > 0.4 * tissue) {
      return {Hounsfield::Certainty::possible, water};
    }
  }
  return {};
}

}  // namespace tubula
