#pragma once

#include <optional>
#include <vector>

#include "tubula/filters/vessel_limits.hpp"
#include "tubula/segment/tubes.hpp"

namespace tubula {

/// The limits that the user has set.
struct GivenLimits {
  std::optional<double> low_contrast;
  std::optional<double> high_contrast;
  std::optional<double> floor;
  std::optional<double> ceiling;
};

enum class Hounsfield { no, possible, sure };

/// Takes the other limits from the image's plainest tubes. Only a CT gets a floor and a ceiling by itself:
/// there all enhanced blood is about equally bright, which in MR and microscopy it is not.
VesselLimits choose_limits(const SectionImage& image, Hounsfield hounsfield, const TubePieces& pieces,
                           const GivenLimits& given);

/// Whether an image, before any smoothing, looks like Hounsfield units.
Hounsfield hounsfield_units(const Context& context, const Image& floats);

}  // namespace tubula
