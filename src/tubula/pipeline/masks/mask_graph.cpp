#include "tubula/pipeline/masks/given_mask.hpp"

#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/prepare/scan.hpp"

namespace tubula {

Image set_voxels_of(const Context& context, const Image& lumen) {
  const Image given = to_device(context, lumen);
  return given.type() == PixelType::uint8 ? given : to_mask(context, between(context, given, 0.5F));
}

ThinnedMask thin_mask(const Context& context, const Image& lumen) {
  const bool is_soft = lumen.type() != PixelType::uint8;
  Image binary = to_canonical(context, set_voxels_of(context, lumen));
  if (!is_soft) binary = on_native_grid(context, binary);
  end_stage(context, "converting");
  Image solid = without_cavities(context, fill_holes(context, binary));
  ThinnedMask thinned{.projections = project(context, binary)};
  end_stage(context, "projecting");
  if (!is_soft) binary = {};
  thinned.network = skeleton_of(context, solid);
  Image floats = to_float(context, std::exchange(solid, {}));
  if (is_soft) {
    // Steeper, so that half of a doubtful vessel's peak is still the half level.
    const Image steep = clamp_values(context, scale(context, to_canonical(context, lumen), 2, -0.5F), 0, 1);
    floats = maximum(context, steep, add_scaled(context, floats, to_float(context, binary), -1));
  }
  thinned.smoothed = prepare_mask_sections(context, std::move(floats));
  return thinned;
}

Analysis mask_to_graph(const Context& context, const Image& lumen) {
  Analysis analysis;
  ThinnedMask mask = thin_mask(context, placed_for_measuring(lumen, analysis.warnings));
  measure_mask(context, mask.smoothed, std::move(mask.network), mask.projections, analysis);
  mask = {};
  analysis.mask = lumen.type() == PixelType::uint8 ? to_host(context, lumen)
                                                   : mask_to_host(context, set_voxels_of(context, lumen));
  end_stage(context, "mask");
  return analysis;
}

}  // namespace tubula
