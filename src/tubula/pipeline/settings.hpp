#pragma once

#include "tubula/filters/vessel_limits.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// Throws a usage error for options that make no sense, whatever the image.
void check(const AnalyzeOptions& options);

/// The options once checked, with scales that ascend and suit the image.
AnalyzeOptions checked(const AnalyzeOptions& options, const Geometry& geometry);

/// Fills in the thresholds that were used.
void record(const VesselLimits& limits, AnalyzeOptions& settings);

}  // namespace tubula
