#include "tubula/segment/hounsfield.hpp"

#include <algorithm>

#include "tubula/filters/scatter.hpp"

namespace tubula {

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
    // An MR image has no negative values, but may have its tissue near 1024. Its peak is then far broader.
    if (water != 0 && tissue < 3 * std::max(share(-410, -130), share(150, 430))) continue;
    if (share(-1100, -700) > 0.002) {
      if (tissue > 0.05) return {Hounsfield::Certainty::sure, water};
    } else if (tissue > 0.3 && (in_air || share(-130, -1) > 0.002) && share(15, 80) > 0.4 * tissue) {
      return {Hounsfield::Certainty::possible, water};
    }
  }
  return {};
}

}  // namespace tubula
