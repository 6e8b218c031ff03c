#pragma once

#include <array>
#include <cstdint>

#include "tubula/compute/context.hpp"

namespace tubula {

using Colour = std::array<std::uint8_t, 3>;

/// The values that are shown as black and as the lightest grey.
struct Window {
  float low = 0;
  float high = 1;
};

/// A place in a panel. Pixel centres have whole coordinates.
struct PanelPoint {
  float x = 0;
  float y = 0;
};

}  // namespace tubula
