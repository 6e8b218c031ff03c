#pragma once

#include <array>
#include <optional>
#include <string>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// No format can say that lengths are pixels, so this note in the header does.
inline constexpr std::string_view kPixelUnitsNote = "lengths in pixels";
inline constexpr const char* kUnitsKey = "tubula_units";

/// The length of a unit in mm, in any usual spelling and letter case. 0 for a pixel, and nothing if unknown.
std::optional<double> millimetres_per(const std::string& unit);

/// The same for each of the first `axes`, and 1 for the rest. One without a unit has that of the first with
/// one, or else mm. Nothing if a unit is unknown, or only some are pixels.
std::optional<Vec3> millimetres_along(const std::array<std::string, 3>& units, int axes);

}  // namespace tubula
