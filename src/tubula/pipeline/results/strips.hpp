#pragma once

// The report shows each finding on the image, which is gone by the time that it is written.

#include <vector>

#include "tubula/pipeline/analyze.hpp"
#include "tubula/report/report.hpp"

namespace tubula {

/// Confident findings get up to the most strips, and doubtful ones fill up to the fewest.
inline constexpr Index kFewestStrips = 16;
inline constexpr Index kMostStrips = 64;

/// Cuts the strips of the most confident findings. `image` is on any device.
void add_strips(const Context& context, const Image& image, Analysis& analysis);

/// A view for each finding. It has a picture if a strip was cut along the very same route.
std::vector<FindingView> finding_views(const Analysis& analysis);

}  // namespace tubula
