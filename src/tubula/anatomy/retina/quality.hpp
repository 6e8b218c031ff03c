// Whether a photograph shows its vessels well enough to measure them.
#pragma once

#include <optional>

#include "tubula/anatomy/retina/kinds.hpp"

namespace tubula::retina {

struct Grading {
  const std::vector<CrossProfile>& profiles;
  const KindEvidence& evidence;
  double pixel = 1;
  /// The area of the field. Unknown if the stations are not all that it shows, but someone's choice.
  std::optional<double> examined;
};

/// Fills in the quality, which is that of the photograph's weakest side, and any flaw.
void grade(const Grading& grading, RetinaRecord& record);

/// Drops what followed from a disc that turns out to lie elsewhere.
void forget_disc(RetinaRecord& record);

}  // namespace tubula::retina
