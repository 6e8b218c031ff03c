#include "tubula/pipeline/presets.hpp"

#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/graph/lesions/lesions.hpp"
#include "tubula/graph/link/labels.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/graph/prune/pruner.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/prepare/region.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {
namespace {

Network thin_and_link(const Context& context, Segmentation& found) {
  if (found.centerlines) return std::move(*found.centerlines);
  // A proposal is not needed again, and takes room.
  Image lumen = found.limits ? std::exchange(found.lumen, {}) : found.lumen;
  if (found.limits) paint_over_holes(context, lumen, found.greys.floats);
  Network network = skeleton_of(context, without_cavities(context, std::move(lumen)), Walls::rough);
  merge_crossings(context, network);
  return network;
}

void mark_depths(const Context& context, const GrownLumen& grown, Network& network) {
  if (grown.empty()) return;
  const std::vector<Index> starts = path_starts(network);
  const std::vector<float> depths = grown.depths_at(context, sample_positions(context, network, starts));
  for_each_path(context, network, [&](Index id) {
    const float* depth = &depths[starts[id]];
    for (Sample& sample : network.paths[id].samples) sample.depth = *depth++;
  });
}

void fit_and_prune(const Context& context, Segmentation& found, Network& network) {
  if (found.greys.floats.empty()) return;
  const SectionImage denoised = std::exchange(found.denoised, {});
  const SectionImage& judged = denoised.floats.empty() ? found.greys : denoised;
  if (found.keeps_branches) return fit(context, judged, network, {});
  mark_depths(context, found.grown, network);
  fit(context, judged, network, [&] {
    mark_depths(context, found.grown, network);
    if (found.limits) cut_contacts(context, judged, *found.limits, network);
    Pruner pruner(context, network);
    do {
      pruner.drop_wall_twigs(judged);
      if (found.prune) found.prune(context, network);
      if (found.limits) pruner.drop_unsupported(*found.limits);
    } while (pruner.simplify());
  });
  if (denoised.floats.empty()) return;
  measure(context, found.greys, network);
  fit_to_sections(context, network);
  finish_ends(context, found.greys, network);
  if (found.limits) found.limits->noise = found.greys.noise;
}

void label_by_class(const Context& context, const Image& classes, const AnalyzeOptions& options,
                    Analysis& analysis) {
  LabelNames names = options.labelling.names;
  std::vector<Index> labels;
  for (const auto& [label, name] : options.model.network().classes) {
    labels.push_back(label);
    if (!name.empty()) names.emplace(label, name);
  }
  if (labels.size() == 1) {
    for (Branch& branch : analysis.graph.branches) branch.label = labels.front();
  } else if (!labels.empty()) {
    label_branches(analysis.graph, classes.geometry(), [&](const std::vector<Index>& offsets) {
      std::vector<std::optional<Index>> found;
      for (const float number : gather(context, classes, Buffer<Index>(context, offsets)))
        found.emplace_back(labels[static_cast<std::size_t>(number)]);
      return found;
    });
  }
  name_branches(analysis.graph, names, analysis.warnings);
}

Analysis scan_to_graph(const Context& context, const Image& image, const AnalyzeOptions& options,
                       const Segmenter& segment) {
  Analysis analysis{.settings = options};
  Scan scan(context, image, *analysis.settings, analysis.warnings);
  Segmentation found = segment(scan);
  end_stage(context, "segmenting");
  analysis.examined = found.examined.value_or(scan.examined());

  Network network = thin_and_link(context, found);
  fit_and_prune(context, found, network);
  if (found.limits && network.geometry.dimension() == 3) join_meeting_lines(context, network);
  const BlurModel model = found.blur ? BlurModel(network.geometry.dimension(), *found.blur)
                                     : BlurModel::fitted(context, network, found.greys.blur);
  scan.region().keep_inside(network);
  if (!found.is_seeded) keep_seeded(context, image, network, options.seeds, analysis.warnings);
  if (!found.greys.floats.empty()) {
    find_sacs(context, found.greys, model.blur(), found.limits ? found.limits->ceiling : INFINITY, network);
    end_stage(context, "sacs");
  }

  analysis.mask = scan.stored(lumen_mask(scan, found, network, model)).with_geometry(image.geometry());
  end_stage(context, "mask");
  report(context, network, model, found.projections, analysis);
  if (!options.model.empty()) label_by_class(context, found.classes, options, analysis);
  if (found.name) found.name(analysis);
  if (network.paths.empty()) {
    scan.warn(!options.model.empty() ? "the model found no vessels"
              : analysis.settings->dark
                  ? "no dark vessels were found"
                  : worded("no bright vessels were found; if they are dark, use <dark=true>"));
  }
  return analysis;
}

}  // namespace

Analysis run_pipeline(const Context& context, const Image& image, const AnalyzeOptions& options,
                      const Recipe& recipe) {
  check_applies(recipe, options);
  check(options, image);
  if (recipe.diffuses_whole_scan && options.denoise.value_or(false)) require_room_to_denoise(context, image);
  return within_memory(context, image, [&](const Context& holder, const Image& reachable) {
    return scan_to_graph(holder, reachable, options,
                         !options.mask.empty()    ? segment_as_given
                         : !options.model.empty() ? segment_with_model
                                                  : recipe.segment);
  });
}

}  // namespace tubula
