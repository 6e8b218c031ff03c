// What a model is shown, the same in training and in analysis.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

/// Its images are on the host, on one grid.
struct TrainingExample {
  static constexpr std::uint8_t kMostLabels = 63;
  static constexpr std::uint8_t kUnnamed = 254;     ///< A vessel, but of no known label.
  static constexpr std::uint8_t kUnlabelled = 255;  ///< Not even that is known.

  Image values;
  Image classes;  ///< uint8: 0 for the background, the place in `labels` from 1, or one of those two.
  std::vector<Index> labels;  ///< None for a plain binary mask.
  std::map<Index, std::string> names;
  bool is_ct = false;
  std::vector<std::string> warnings;
};

/// The mask is read and placed as `AnalyzeOptions::mask` is. The context is the CPU's.
TrainingExample training_example(const Context& context, const Image& image, const Image& mask,
                                 std::optional<Index> unlabelled);

}  // namespace tubula
