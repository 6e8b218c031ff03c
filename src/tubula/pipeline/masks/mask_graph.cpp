#include "tubula/pipeline/masks/given_mask.hpp"

#include <utility>

#include <algorithm>
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/prepare/region.hpp"
#include "tubula/pipeline/prepare/scan.hpp"

namespace tubula {

namespace {

/// All that filling, thinning and smoothing can change of a mask, if that saves the CPU much of its work.
std::optional<VoxelBox> box_to_work_in(const Context& context, const Projections& mask) {
  if (context.device() == Device::cuda || is_overflow(context)) return std::nullopt;
  constexpr Index kMargin = 6;
  VoxelBox box = box_of_set_voxels(mask, kMargin);
  // Thinning tells odd places from even ones.
  box.begin = box.begin / 2 * 2;
  const Index3 size = box.size();
  return box.end.x > 0 && 2 * size.x * size.y * size.z < mask.geometry.voxel_count() ? std::optional(box)
                                                                                     : std::nullopt;
}

Image amid_zeros(const Context& context, const Image& floats, const Index3& first, const Geometry& whole) {
  Image result(whole, PixelType::float32, 1, Device::cpu,
               allocate_sparse_zeros(sizeof(float) * whole.voxel_count()));
  const Grid<const float> part = read_grid<float>(floats);
  const Grid<float> target = write_grid<float>(result);
  parallel_for(context, part.size.z, 1, [&](Index z, Index) {
    for (Index y = 0; y < part.size.y; ++y) {
      const float* row = part.row(y, z);
      if (std::count(row, row + part.size.x, 0.0F) < part.size.x)
        std::copy_n(row, part.size.x, &target(first.x, first.y + y, first.z + z));
    }
  });
  return result;
}

}  // namespace

Image set_voxels_of(const Context& context, const Image& lumen) {
  const Image given = to_device(context, lumen);
  return given.type() == PixelType::uint8 ? given : to_mask(context, between(context, given, 0.5F));
}

ThinnedMask thin_mask(const Context& context, const Image& lumen) {
  const bool is_soft = lumen.type() != PixelType::uint8;
  Image binary = to_canonical(context, set_voxels_of(context, lumen));
  if (!is_soft) binary = on_native_grid(context, binary);
  end_stage(context, "converting");
  ThinnedMask thinned{.projections = project(context, binary)};
  end_stage(context, "projecting");
  const Geometry whole = binary.geometry();
  const std::optional<VoxelBox> box = is_soft ? std::nullopt : box_to_work_in(context, thinned.projections);
  if (box) binary = crop(binary, box->begin, box->end);
  Image solid = without_cavities(context, fill_holes(context, binary));
  if (!is_soft) binary = {};
  thinned.network = skeleton_of(context, solid, box ? box->begin : Index3{}, whole);
  Image floats = to_float(context, std::exchange(solid, {}));
  if (is_soft) {
    // Steeper, so that half of a doubtful vessel's peak is still the half level.
    const Image steep = clamp_values(context, scale(context, to_canonical(context, lumen), 2, -0.5F), 0, 1);
    floats = maximum(context, steep, add_scaled(context, floats, to_float(context, binary), -1));
  }
  thinned.smoothed = prepare_mask_sections(context, std::move(floats));
  if (box) thinned.smoothed.floats = amid_zeros(context, thinned.smoothed.floats, box->begin, whole);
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
