#include "tubula/filters/label.hpp"

#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/label_backend.hpp"
#include "tubula/filters/regions/pieces.hpp"

namespace tubula {

Components label_components(const Context& context, const Image& mask, Connectivity connectivity) {
  const BitMask bits = pack_bits(context, mask);
  Image labels = allocate_image(context, mask.geometry(), PixelType::uint32, 1, Fill::zeros);
  const Index count = TUBULA_RUN_LOOPS(label_bits, CpuLoops{context}, bits.grid(), connectivity,
                                       labels.data<std::uint32_t>());
  return {labels, count};
}

Image fill_cavities(const Context& context, const Image& mask) {
  const BitMask background = pack_bits(context, mask, BitsFor::unset_voxels);
  const BitMask outside(context, mask.geometry().size);
  TUBULA_RUN_LOOPS(copy_border_pieces, CpuLoops{context}, background.grid(), outside.grid());
  return unpack_bits(context, outside, mask.geometry(), BitsFor::unset_voxels);
}

}  // namespace tubula
