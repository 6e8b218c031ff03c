#include "tubula/pipeline/presets.hpp"

#include <algorithm>
#include <array>

#include "tubula/core/message.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {
namespace {

std::optional<Message> first_refused(const Recipe& recipe, const AnalyzeOptions& options) {
  for (const auto& [flag, given] : {std::pair(worded("<denoise=true>"), options.denoise.value_or(false)),
                                    std::pair(worded("<sigmas>"), !options.sigmas.empty()),
                                    std::pair(worded("<low_contrast>"), options.low_contrast.has_value()),
                                    std::pair(worded("<high_contrast>"), options.high_contrast.has_value()),
                                    std::pair(worded("<floor>"), options.floor.has_value()),
                                    std::pair(worded("<ceiling>"), options.ceiling.has_value())}) {
    if (given && std::ranges::find(recipe.refused, flag.option) != recipe.refused.end()) return flag;
  }
  return std::nullopt;
}

Segmentation segment_any_kind(Scan& scan) {
  std::optional<Segmentation> fundus = segment_if_fundus(scan);
  return fundus ? std::move(*fundus) : segment_angiogram_or_microscopy(scan);
}

}  // namespace

const Recipe& recipe_of(Preset preset) {
  // In the order of `Preset`.
  static const std::array recipes{
      Recipe{.name = "auto", .segment = segment_any_kind, .diffuses_whole_scan = true},
      Recipe{.name = "angio", .segment = segment_angiogram, .diffuses_whole_scan = true},
      Recipe{.name = "retina",
             .segment = segment_fundus,
             .refused = {"denoise", "low_contrast", "high_contrast", "floor", "ceiling"},
             .advice = worded("or use <preset=angio> if this is no fundus photograph")},
      Recipe{.name = "liver",
             .segment = segment_liver,
             .refused = {"sigmas", "floor"},
             .advice = worded("and use <low_contrast> to set how far vessels stand out from the tissue")},
      Recipe{.name = "airway",
             .segment = segment_airways,
             .refused = {"sigmas", "high_contrast", "floor", "ceiling"},
             .advice = worded("and use <low_contrast> to follow fainter or only clearer walls")},
      Recipe{.name = "microscopy",
             .segment = segment_microscopy,
             .refused = {"sigmas", "high_contrast", "floor", "ceiling"},
             .advice = worded("and use <low_contrast> to take fainter or only clearer vessels"),
             .diffuses_whole_scan = true},
      Recipe{.name = "lung", .segment = segment_lung, .diffuses_whole_scan = true}};
  return recipes.at(static_cast<std::size_t>(preset));
}

std::string_view name(Preset preset) {
  return recipe_of(preset).name;
}

bool applies(const Recipe& recipe, const AnalyzeOptions& options) {
  return !first_refused(recipe, options);
}

void check_applies(const Recipe& recipe, const AnalyzeOptions& options) {
  if (const auto flag = first_refused(recipe, options)) {
    throw Error(ErrorKind::usage, worded("{} does not apply to <preset> {}; leave it out, {}", *flag,
                                         recipe.name, recipe.advice));
  }
}

}  // namespace tubula
