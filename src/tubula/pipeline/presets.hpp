#pragma once

#include <string_view>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/pipeline/segmentation.hpp"

namespace tubula {

/// All that one preset does otherwise than another.
struct Recipe {
  std::string_view name;
  Segmenter segment;
  /// The options that its segmenter has no use for, and what to do in their place.
  std::vector<std::string_view> refused;
  Message advice;
  bool needs_region = false;
  bool diffuses_whole_scan = false;  ///< With `denoise`, which then counts toward the least memory.
};

const Recipe& recipe_of(Preset preset);

bool applies(const Recipe& recipe, const AnalyzeOptions& options);

/// Throws a usage error for options that do not suit the recipe.
void check_applies(const Recipe& recipe, const AnalyzeOptions& options);

}  // namespace tubula
