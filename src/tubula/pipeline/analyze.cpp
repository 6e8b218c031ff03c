#include "tubula/pipeline/analyze.hpp"

#include "tubula/centerline/thin.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/label_cavities.hpp"
#include "tubula/filters/orient.hpp"
#include "tubula/filters/voxel_list.hpp"
#include "tubula/graph/loops.hpp"
#include "tubula/graph/refine.hpp"
#include "tubula/graph/simplify.hpp"
#include "tubula/graph/skeleton_network.hpp"
#include "tubula/pipeline/chain.hpp"

namespace tubula {
namespace {

Network skeleton_of(const Context& context, Image mask) {
  // Thinning would leave a shell around each cavity. In 2D they are the insides of loops.
  if (mask.geometry().dimension() == 3) mask = fill_cavities(context, mask);
  const Buffer<Index> voxels = list_set_voxels(context, thin(context, mask));
  const std::vector<float> radii = gather(context, distance_transform(context, mask), voxels);
  Network network = link_skeleton(mask.geometry(), voxels.to_vector(context), radii);
  do {
    open_pinholes(network);
  } while (simplify(network));
  smooth_paths(context, network);
  return network;
}

}  // namespace

Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options) {
  return analyze_scan(context, image, options, [&](const Tubes& tubes) {
    return skeleton_of(context,
                       paint(context, tubes.image.floats, rough_strokes(tubes.pieces, tubes.image.blur)));
  });
}

Analysis analyze_mask(const Context& context, const Image& mask) {
  Analysis analysis;
  const Image binary = to_mask(context, placed_for_measuring(mask, analysis.warnings));
  const Image canonical = to_canonical(context, binary);
  Network network = skeleton_of(context, canonical);
  Projections projections;
  const SectionImage sections = prepare(context, canonical, false, projections);
  fit(context, sections, network, [&] { simplify(network); });

  analysis.mask = to_host(context, binary).with_geometry(mask.geometry());
  report(context, network, BlurModel(mask.geometry().dimension(), sections.blur), projections, analysis);
  if (network.paths.empty())
    analysis.warnings.emplace_back("the mask holds nothing that is longer than it is wide");
  return analysis;
}

}  // namespace tubula
