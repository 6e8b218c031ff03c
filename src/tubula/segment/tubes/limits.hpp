#pragma once

#include <optional>
#include <vector>

#include "tubula/filters/section/vessel_limits.hpp"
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
VesselLimits choose_limits(const SectionImage& image, const Blood& blood, const TubePieces& pieces,
                           const GivenLimits& given);

/// The tubes that are wide and clear enough to say how bright their lumen is, and a CT's pools of blood.
std::vector<LumenSeed> lumen_seeds(const TubePieces& pieces, const VesselLimits& limits,
                                   const SectionImage& image, const std::vector<Section>& pools);

/// What the vein of injection looks like where it joins a CT's blood. It has no centre yet.
std::optional<LumenSeed> undiluted_seed(const VesselLimits& limits);

}  // namespace tubula
