#pragma once

#include <algorithm>
#include <cmath>

#include "tubula/filters/section.hpp"

namespace tubula {

/// The grey values that make a cross-section a vessel's.
struct VesselLimits {
  static constexpr float kSoftTissue = 40;  ///< In Hounsfield units.

  float vessel_contrast = 0;  ///< Of the plainest vessels, or 0 if there are none.
  float low_contrast = 0;     ///< Fainter sections are no evidence of a vessel.
  float high_contrast = 0;    ///< A connected piece of the network needs a stretch this clear.
  float ceiling = INFINITY;   ///< Anything brighter is bone or metal.
  float floor = -INFINITY;    ///< Anything darker is tissue, if it is wide enough for blur not to dim it.
  float undimmed_radius = 0;
  float ct_blur = 0;  ///< The blur of a CT, which dims thin bone as it does thin vessels. Else 0.

  bool is_bone(const Section& section) const {
    if (ct_blur == 0 || section.radius == 0) return section.peak > ceiling;
    const float widths = section.radius / ct_blur;
    const float shown = std::max(1 - std::exp(-widths * widths / 2.5F), 0.55F);
    return section.peak > kSoftTissue + (ceiling - kSoftTissue) * shown;
  }
  bool admit(const Section& section) const {
    return section.contrast() >= low_contrast && !is_bone(section) &&
           (section.peak >= floor || section.radius < undimmed_radius);
  }
  bool is_clear(const Section& section) const { return section.contrast() >= high_contrast; }
};

}  // namespace tubula
