#pragma once

#include "tubula/compute/memory.hpp"
#include "tubula/filters/values/channel.hpp"

namespace tubula {

/// Green has more contrast, but JPEG blurs all except this, and would widen thin vessels by a tenth.
struct Luminance {
  Primaries colours;

  TUBULA_PORTABLE float between(float x, float y) const {
    return colours.between(x, y, [](float red, float green, float blue) {
      return 0.299F * red + 0.587F * green + 0.114F * blue;
    });
  }
};

/// Where to take a profile, in the photograph's pixels.
struct Transect {
  float x;
  float y;
  float step_x;  ///< From one value of the profile to the next.
  float step_y;
  int inner;  ///< Steps from the middle that are surely in the vessel.
};

/// Where the two walls are, in steps from the middle. Both are 0 if the profile shows no lone vessel.
struct WallPair {
  float before = 0;
  float after = 0;
  float contrast = 0;
};

inline constexpr int kProfileReach = 10;

/// A wall is half-way from the darkest value to the brightest on its side. It is sought from the outside of
/// the vessel's inner part, which steps over the bright stripe along an artery.
TUBULA_PORTABLE WallPair find_walls(const Luminance& photograph, const Transect& transect) {
  float values[2 * kProfileReach + 1];
  float* profile = values + kProfileReach;
  for (int k = -kProfileReach; k <= kProfileReach; ++k) {
    const auto along = static_cast<float>(k);
    profile[k] =
        photograph.between(transect.x + along * transect.step_x, transect.y + along * transect.step_y);
  }
  int darkest = 0;
  for (int k = -transect.inner; k <= transect.inner; ++k)
    darkest = profile[k] < profile[darkest] ? k : darkest;

  float places[2];
  float contrasts[2];
  for (int side = 0; side < 2; ++side) {
    const int sign = 2 * side - 1;
    int brightest = transect.inner;
    for (int k = brightest + 1; k <= kProfileReach; ++k)
      brightest = profile[sign * k] > profile[sign * brightest] ? k : brightest;
    contrasts[side] = profile[sign * brightest] - profile[darkest];
    const float level = profile[darkest] + contrasts[side] / 2;
    if (!(level > profile[darkest])) return {};
    int k = transect.inner;
    while (profile[sign * k] >= level) --k;
    while (profile[sign * (k + 1)] < level) ++k;
    const float inside = profile[sign * k];
    places[side] = static_cast<float>(k) + (level - inside) / (profile[sign * (k + 1)] - inside);
  }
  if (std::min(contrasts[0], contrasts[1]) < 0.4F * std::max(contrasts[0], contrasts[1])) return {};
  return {places[0], places[1], std::min(contrasts[0], contrasts[1])};
}

void find_walls_cuda(const Context& context, const Luminance& photograph, const Buffer<Transect>& transects,
                     WallPair* walls);

}  // namespace tubula
