#include "tubula/pipeline/mask_graph.hpp"

#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/filters/bit_mask.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/orient.hpp"
#include "tubula/filters/voxelwise.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/scan.hpp"

namespace tubula {

Analysis mask_to_graph(const Context& context, const Image& lumen) {
  Analysis analysis;
  const Image given = to_device(context, placed_for_measuring(lumen, analysis.warnings));
  const Image binary =
      given.type() == PixelType::uint8 ? given : to_mask(context, between(context, given, 0.5F));
  end_stage(context, "converting");
  Network network = skeleton_of(context, to_canonical(context, binary));
  Projections projections;
  const SectionImage sections =
      smooth_for_sections(context, to_float(context, to_canonical(context, given)), projections);
  measure_mask(context, sections, std::move(network), projections, analysis);
  analysis.mask = mask_to_host(context, binary).with_geometry(lumen.geometry());
  end_stage(context, "mask");
  return analysis;
}

}  // namespace tubula
