#pragma once

#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// Throws a usage error for options that make no sense, whatever the image.
void check(const AnalyzeOptions& options);

/// The same for those that concern a mask, which may not be read yet.
void check_masks(const AnalyzeOptions& options, bool has_within, bool has_mask);

/// As the first, and an input error for an image that cannot be analysed with them.
void check(const AnalyzeOptions& options, const Image& image);

/// Fills in the thresholds that were used. `zero` is the stored value that the limits count from.
void record(const VesselLimits& limits, float zero, AnalyzeOptions& settings);

}  // namespace tubula
