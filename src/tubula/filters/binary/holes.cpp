#include "tubula/filters/binary/holes.hpp"

#include <utility>

#include "tubula/filters/binary/holes_backend.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {

Image fill_holes(const Context& context, const Image& mask, int passes) {
  const Geometry& geometry = mask.geometry();
  BitMask bits = pack_bits(context, mask);
  BitMask filled(context, geometry.size);
  for (int pass = 0; pass < passes; ++pass) {
    TUBULA_RUN_LOOPS(set_holes, (CpuLoops{context, 2048}),
                     HoleSearch{bits.grid(), geometry.spacing.as<float>()}, filled.grid());
    std::swap(bits, filled);
  }
  return unpack_bits(context, bits, geometry);
}

void paint_over_holes(const Context& context, Image& lumen, Image& greys) {
  const Image given = std::exchange(lumen, fill_holes(context, lumen));
  Image skirts = allocate_image(context, lumen.geometry(), PixelType::uint8, 1, Fill::zeros);
  const HolePainting painting{read_grid<std::uint8_t>(given), read_grid<std::uint8_t>(lumen),
                              write_grid<float>(greys), skirts.data<std::uint8_t>()};
  TUBULA_RUN_LOOPS(mark_halos, CpuLoops{context}, painting);
  TUBULA_RUN_LOOPS(paint_halos, (CpuLoops{context, 1024}), painting, list_set_voxels(context, skirts));
}

}  // namespace tubula
