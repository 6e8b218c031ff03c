#pragma once

// Organs in a CT in Hounsfield units, by their grey values, shape and place.

#include <optional>

#include "tubula/segment/organs/coarse.hpp"
#include "tubula/segment/organs/parts.hpp"

namespace tubula::organs {

/// With its vessels and lesions. Nothing if the scan shows none.
std::optional<Mask> find_liver(const CoarseScan& scan);

LiverTrunks find_trunks(const CoarseScan& scan, const Mask& liver);

/// `kRightLung` and `kLeftLung`, with their vessels, but without the wide `airways`. Nothing if there is
/// none.
std::optional<Mask> find_lungs(const Context& context, const CoarseScan& scan, const Mask& airways);

/// In ml: the air in them that holds no vessel, as a pneumothorax or a bulla.
double free_air_in(const CoarseScan& scan, const Mask& lungs);

/// Those two values, for a mask of the lungs.
Mask tell_sides(const CoarseScan& scan, const Mask& lungs);

}  // namespace tubula::organs
