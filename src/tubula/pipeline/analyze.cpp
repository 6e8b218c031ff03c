#include "tubula/pipeline/analyze.hpp"

#include "tubula/compute/timings.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/regrid.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/mask_graph.hpp"
#include "tubula/pipeline/measuring.hpp"
#include "tubula/pipeline/pipeline.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"
#include "tubula/pipeline/settings.hpp"
#include "tubula/pipeline/strips.hpp"
#include "tubula/render/overview.hpp"
#include "tubula/render/photograph.hpp"

namespace tubula {
namespace {

Analysis find_vessels(const Context& context, const Image& image, const AnalyzeOptions& options) {
  const bool is_automatic = options.preset == Preset::automatic;
  const Recipe& recipe =
      recipe_of(is_automatic && is_fundus(context, image) ? Preset::retina : options.preset);
  Analysis analysis = run_pipeline(context, image, options, recipe);
  if (analysis.overview.empty()) {
    std::vector<std::string> given_already;
    analysis.views = {photograph_view(context, placed_for_measuring(to_host(context, image), given_already))};
    analysis.overview = draw_overview(context, analysis.views, analysis.graph);
    end_stage(context, "overview");
  } else if (is_automatic && !options.dark && resembles_fundus(context, image)) {
    analysis.warnings.emplace_back(
        "bright vessels were sought, but this may be a photograph of the retina; if so give --preset retina, "
        "and if not --preset angio");
  }
  return analysis;
}

}  // namespace

Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options) {
  check(options);
  RegriddedMask within;
  if (!options.within.empty())
    within = mask_on_grid(context, options.within, image.geometry(), "the --within mask");
  AnalyzeOptions placed = options;
  placed.within = within.mask;
  Analysis analysis = find_vessels(context, image, placed);
  if (!within.remark.empty()) analysis.warnings.push_back(within.remark);
  // A segmenter may have found the roots.
  add_measures(context, analysis, analysis.settings.value_or(options).roots);
  add_strips(context, image, analysis);
  return analysis;
}

Analysis analyze_mask(const Context& context, const Image& mask, const std::vector<Vec3>& roots) {
  check_spacing(mask.geometry());
  Analysis analysis = within_memory(context, mask, [](const Context& holder, const Image& given) {
    return mask_to_graph(holder, to_mask(holder, given));
  });
  add_measures(context, analysis, roots);
  add_strips(context, analysis.mask, analysis);
  return analysis;
}

}  // namespace tubula
