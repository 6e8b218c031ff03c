#pragma once

// The grey values that a contour parts, from a few thousand samples.

#include <optional>

#include "tubula/segment/contour/front.hpp"

namespace tubula {

struct GreyLevels {
  float inside = 0;
  float outside = 0;
  float noise = 0;  ///< The standard deviation in the smoothed image.

  float contrast() const { return inside - outside; }
};

struct RegionGuess {
  GreyLevels levels;
  VoxelBox vicinity;  ///< The part of the image that the levels describe.
};

struct SeedSurvey {
  ContourWindow window;
  RegionGuess clear;
  /// If the clear region is too wide for a vessel, the seed may be in a faint one that runs through it.
  std::optional<RegionGuess> faint;
};

/// Compares the seed with ever wider rings around it, until one differs from it by more than noise.
SeedSurvey survey_seed(const Context& context, const Image& host_image, const Index3& seed);

/// The medians of the front's region and of a shell around it, within the seed's vicinity. Further off, a
/// vessel may pass through fat, whose level would flood the organ. The old levels stay if there is no such
/// shell.
GreyLevels measure_levels(const Context& context, const ContourFront& front, const VoxelBox& vicinity,
                          const GreyLevels& old);

}  // namespace tubula
