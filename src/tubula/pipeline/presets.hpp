#pragma once

#include <string_view>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/filters/section/vessel_limits.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/segmentation.hpp"

namespace tubula {

/// All that one preset does otherwise than another.
struct Recipe {
  std::string_view name;
  Segmenter segment;
  /// The options that its segmenter has no use for, and what to do in their place.
  std::vector<std::string_view> refused;
  Message advice;
  bool diffuses_whole_scan = false;  ///< With `denoise`, which then counts toward the least memory.
};

const Recipe& recipe_of(Preset preset);

bool applies(const Recipe& recipe, const AnalyzeOptions& options);

/// Throws a usage error for options that do not suit the recipe.
void check_applies(const Recipe& recipe, const AnalyzeOptions& options);

/// The way of every image: prepare, segment, thin, link and fit. `options.within` is on the image's grid. The
/// result has no measures yet, and a photograph no overview.
Analysis run_pipeline(const Context& context, const Image& image, const AnalyzeOptions& options,
                      const Recipe& recipe);

/// Throws a usage error for options that make no sense, whatever the image.
void check(const AnalyzeOptions& options);

/// The same for those that concern a mask, which may not be read yet.
void check_masks(const AnalyzeOptions& options, bool has_within, bool has_mask);

/// As the first, and an input error for an image that cannot be analysed with them.
void check(const AnalyzeOptions& options, const Image& image);

/// Fills in the thresholds that were used. `zero` is the stored value that the limits count from.
void record(const VesselLimits& limits, float zero, AnalyzeOptions& settings);

}  // namespace tubula
