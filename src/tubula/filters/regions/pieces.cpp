#include "tubula/filters/regions/pieces.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/pieces_backend.hpp"

namespace tubula {

void copy_pieces_cpu(const Context& context, const BitGrid& bits, const PieceRule& rule,
                     const BitGrid& kept) {
  copy_pieces(CpuLoops{context}, bits, rule, kept);
}

Image keep_marked_pieces(const Context& context, const Image& mask, const Image& marks, int least_size) {
  const BitMask bits = pack_bits(context, mask);
  const BitMask marked = pack_bits(context, marks);
  const BitMask kept(context, mask.geometry().size);
  const PieceRule rule{marked.grid(), Connectivity::full, static_cast<std::uint32_t>(least_size)};
  TUBULA_DISPATCH(copy_pieces, context, bits.grid(), rule, kept.grid());
  return unpack_bits(context, kept, mask.geometry());
}

Image fill_small_holes(const Context& context, const Image& mask, int least_size) {
  const BitMask background = pack_bits(context, mask, BitsFor::unset_voxels);
  const BitMask kept(context, mask.geometry().size);
  const PieceRule rule{background.grid(), Connectivity::faces, static_cast<std::uint32_t>(least_size)};
  TUBULA_DISPATCH(copy_pieces, context, background.grid(), rule, kept.grid());
  return unpack_bits(context, kept, mask.geometry(), BitsFor::unset_voxels);
}

}  // namespace tubula
