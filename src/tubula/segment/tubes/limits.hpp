#pragma once

// Hysteresis thresholds (Canny, IEEE TPAMI 8(6), 1986) on the contrast of cross-sections.

#include <optional>
#include <vector>

#include <functional>
#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/segment/tissue/hounsfield.hpp"
#include "tubula/segment/tissue/local_threshold.hpp"
#include "tubula/segment/tubes/growth.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

/// The limits that the user has set.
struct GivenLimits {
  std::optional<double> low_contrast;
  std::optional<double> high_contrast;
  std::optional<double> floor;
  std::optional<double> ceiling;
};

/// What a CT adds to the limits.
struct Blood {
  VesselLimits limits;
  float contrast = INFINITY;  ///< To soft tissue, if it is enhanced.
  bool only_in_lung = false;  ///< It is not, so only gas shows it.
};

/// Takes the other limits from the image's plainest tubes.
VesselLimits choose_limits(const Context& context, const SectionImage& image, const Blood& blood,
                           const TubePieces& pieces, const GivenLimits& given);

/// The tubes that are wide and clear enough to show how bright their lumen is, and a CT's pools of blood.
std::vector<LumenSeed> lumen_seeds(const Context& context, const TubePieces& pieces,
                                   const VesselLimits& limits, const SectionImage& image,
                                   const std::vector<Section>& pools);

/// What the vein of injection looks like where it joins a CT's blood. It has no centre yet.
std::optional<LumenSeed> undiluted_seed(const VesselLimits& limits);

// What an angiogram's kind adds to its tubes: the range of blood, fluorescent vessels, and pools.

// In a CT all enhanced blood is about equally bright, which in MR and microscopy it is not.

/// What an image's units imply for its vessels. Leaves out the pieces that lie where no vessel can be seen.
Blood find_blood(const Context& context, Pyramid& pyramid, const SectionImage& image, const Hounsfield& units,
                 const GivenLimits& given, TubePieces& pieces,
                 const std::function<bool(const Vec3f&)>& is_known_lung);

/// Whether `foreground` describes an image better than its tubes do. In a two-photon stack they make up a
/// fair part of it, but flicker with the shadows of blood cells. In OCT angiography, speckle and smear leave
/// next to none.
bool is_optical(const Context& context, const SectionImage& image, const TubePieces& pieces,
                const Foreground& foreground);

/// The middles of wide, even stretches of well enhanced blood in a CT, as sections. The ascending aorta and
/// the chambers are too short and too crowded to show a tube, but nothing else is so bright, wide and even.
std::vector<Section> find_blood_pools(const Context& context, Pyramid& scan, const VesselLimits& limits);

}  // namespace tubula
