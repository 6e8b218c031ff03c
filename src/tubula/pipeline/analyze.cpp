#include "tubula/pipeline/analyze.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/link/labels.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"
#include "tubula/pipeline/anatomy/trees.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/results/strips.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula {
namespace {

/// Without projections, the graph is drawn on the photograph.
void view_photograph(const Context& context, const Image& photograph, Analysis& analysis) {
  if (!analysis.views.empty()) return;
  std::vector<std::string> given_already;
  analysis.views = {
      photograph_view(context, placed_for_measuring(to_host(context, photograph), given_already))};
  end_stage(context, "overview");
}

Analysis find_vessels(const Context& context, const Image& image, const AnalyzeOptions& options) {
  return run_pipeline(context, image, options, recipe_of(options.preset));
}

void add_warning(const std::string& warning, Analysis& analysis) {
  if (!warning.empty() && std::ranges::count(analysis.warnings, warning) == 0)
    analysis.warnings.push_back(warning);
}

/// `values` are those of one of the mask's layers, on the grid of the graph's image.
void add_labels(const GivenMask& given, const Image& values, Graph& graph) {
  if (values.empty()) {
    if (given.labels.empty()) return;
    for (Branch& branch : graph.branches) branch.label = given.labels.front();
    return;
  }
  std::vector<std::string> given_already;
  label_branches(graph, placed_for_measuring(values, given_already).geometry(),
                 [&](const std::vector<Index>& offsets) { return labels_at(given.rule, values, offsets); });
  // Among arteries and veins, these are the vessels of unknown kind.
  for (Branch& branch : graph.branches) {
    if (branch.label && !std::ranges::binary_search(given.labels, *branch.label)) branch.label.reset();
  }
  end_stage("labelling");
}

/// Adds the vessels of a further layer, which join none of the others.
void add_layer(Analysis layer, Analysis& analysis) {
  Graph& graph = analysis.graph;
  for (Branch& branch : layer.graph.branches) {
    for (Index& node : branch.nodes) node += std::ssize(graph.nodes);
    graph.branches.push_back(std::move(branch));
  }
  graph.nodes.insert(graph.nodes.end(), layer.graph.nodes.begin(), layer.graph.nodes.end());
  graph.sacs.insert(graph.sacs.end(), layer.graph.sacs.begin(), layer.graph.sacs.end());
  analysis.mask = either_of(analysis.mask, layer.mask);
  for (const std::string& warning : layer.warnings) add_warning(warning, analysis);
}

/// The labelled and named graph of all layers, of which `trace` makes each one's.
template <class Trace>
Analysis trace_layers(const GivenMask& given, const Trace& trace) {
  Analysis analysis = trace(given.layers.front());
  if (given.layers.size() > 1) add_layer(trace(given.layers.back()), analysis);
  for (const std::string& warning : given.warnings) add_warning(warning, analysis);
  name_branches(analysis.graph, given.names, analysis.warnings);

  return analysis;
}

Analysis find_within(const Context& context, const Image& image, AnalyzeOptions options,
                     const Placing& place) {
  GivenMask given = interpret_mask(context, options.within, MaskRole::region, options.labelling);
  const RegriddedMask within = place(given.set_voxels(context));
  given.layers.clear();
  options.within = within.mask;
  Analysis analysis = find_vessels(context, image, options);
  for (const std::string& warning : given.warnings) add_warning(warning, analysis);
  add_warning(within.remark, analysis);
  return analysis;
}

Analysis fit_mask(const Context& context, const Image& image, AnalyzeOptions options, const Placing& place) {
  const GivenMask given = interpret_mask(context, options.mask, MaskRole::vessels, options.labelling);
  if (given.layers.size() > 1 && !options.seeds.empty())
    throw Error(ErrorKind::usage,
                worded("a seed lies in an artery or in a vein; say which with <label=1> or <label=2>"));
  return trace_layers(given, [&](const GivenMask::Layer& layer) {
    const RegriddedMask lumen = place(layer.lumen);
    options.mask = given.is_soft                         ? lumen.mask
                   : lumen.mask.device() == Device::cuda ? to_mask(context, lumen.mask)
                                                         : apply(context, {}, lumen.mask);
    Analysis analysis = find_vessels(context, image, options);
    add_warning(lumen.remark, analysis);
    add_labels(given, layer.values.empty() ? Image() : place(layer.values).mask, analysis.graph);
    // Only whether there was one counts later, and a result should hold no GPU memory.
    if (analysis.settings) analysis.settings->mask = analysis.mask;
    return analysis;
  });
}

}  // namespace

Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options,
                 const Placing& place) {
  check(options);
  check_masks(options, !options.within.empty(), !options.mask.empty());
  Analysis analysis = !options.mask.empty()     ? fit_mask(context, image, options, place)
                      : !options.within.empty() ? find_within(context, image, options, place)
                                                : find_vessels(context, image, options);
  if (!options.mask.empty() && analysis.settings->preset == Preset::retina)
    name_given_retina(context, image, analysis);
  name_trees(context, image, options.roots, options.labelling.root_names, analysis);
  settle_disc(options.disc, analysis);
  view_photograph(context, image, analysis);
  // A segmenter may have found the roots.
  add_measures(context, analysis, analysis.settings.value_or(options).roots);
  add_strips(context, image, analysis);
  return analysis;
}

Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options) {
  return analyze(context, image, options, [&](const Image& mask) {
    return mask_on_grid(context, mask, image.geometry(),
                        options.mask.empty() ? worded("the <within> mask") : "the mask");
  });
}

Analysis analyze_mask(const Context& context, const Image& mask, const std::vector<Vec3>& roots,
                      const Labelling& labelling, const std::optional<Disc>& disc) {
  check_spacing(mask.geometry());
  if (disc) check_disc(*disc, mask.geometry());
  const GivenMask given = interpret_mask(context, mask, MaskRole::vessels, labelling);
  end_stage(context, "interpreting");
  Analysis analysis = trace_layers(given, [&](const GivenMask::Layer& layer) {
    Analysis traced = within_memory(context, layer.lumen, [&](const Context& holder, const Image& lumen) {
      return mask_to_graph(holder, given.is_soft ? lumen : to_mask(holder, lumen));
    });
    add_labels(given, layer.values, traced.graph);
    return traced;
  });
  if (given.layers.size() > 1) analysis.views.clear();
  name_trees(context, {}, roots, labelling.root_names, analysis);
  settle_disc(disc, analysis);
  view_photograph(context, mask, analysis);
  add_measures(context, analysis, roots);
  add_strips(context, analysis.mask, analysis);
  return analysis;
}

}  // namespace tubula
