#include "tubula/filters/regions/pieces.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/claims.hpp"
#include "tubula/filters/regions/pieces_backend.hpp"

namespace tubula {

constexpr Index kWordsPerTask = 4096;

Image keep_marked_pieces(const Context& context, const Image& mask, const Image& marks, int least_size) {
  const BitMask bits = pack_bits(context, mask);
  const BitMask marked = pack_bits(context, marks);
  const BitMask kept(context, mask.geometry().size);
  const PieceRule rule{marked.grid(), Connectivity::full, static_cast<std::uint32_t>(least_size)};
  TUBULA_RUN_LOOPS(copy_pieces, (CpuLoops{context, kWordsPerTask}), bits.grid(), rule, kept.grid());
  return unpack_bits(context, kept, mask.geometry());
}

Image fill_small_holes(const Context& context, const Image& mask, int least_size) {
  const BitMask background = pack_bits(context, mask, BitsFor::unset_voxels);
  const BitMask kept(context, mask.geometry().size);
  const PieceRule rule{background.grid(), Connectivity::faces, static_cast<std::uint32_t>(least_size)};
  TUBULA_RUN_LOOPS(copy_pieces, (CpuLoops{context, kWordsPerTask}), background.grid(), rule, kept.grid());
  return unpack_bits(context, kept, mask.geometry(), BitsFor::unset_voxels);
}

namespace {

void spread_cpu(const Context& context, const TerritoryStep& step) {
  for_each_of_front(context, step, [](const TerritoryStep& part, Index item) { part(item); });
}

}  // namespace

Image separate_territories(const Context& context, const Image& mask, std::span<const OwnedVoxel> starts) {
  Image kept = allocate_image(context, mask.geometry(), PixelType::uint8, 1, Fill::zeros);
  const Buffer<OwnedVoxel> device_starts(context, starts);
  const NumberedMask set(context, pack_bits(context, mask));
  const Buffer<Index> offsets = set.offsets(context);
  advance_fronts(context, set.count(), device_starts.size(), 26, Front::kMostSteps, [&](const Front& front) {
    const TerritoryStep step{set.grid(), offsets.data(), kept.data<std::uint8_t>(), device_starts.data(),
                             front};
    TUBULA_DISPATCH(spread, context, step);
  });
  return kept;
}

Components label_components(const Context& context, const Image& mask, Connectivity connectivity) {
  const BitMask bits = pack_bits(context, mask);
  Image labels = allocate_image(context, mask.geometry(), PixelType::uint32, 1, Fill::zeros);
  const Index count = TUBULA_RUN_LOOPS(label_bits, (CpuLoops{context, kWordsPerTask}), bits.grid(),
                                       connectivity, labels.data<std::uint32_t>());
  return {labels, count};
}

Image fill_cavities(const Context& context, const Image& mask) {
  const BitMask background = pack_bits(context, mask, BitsFor::unset_voxels);
  const BitMask outside(context, mask.geometry().size);
  TUBULA_RUN_LOOPS(copy_border_pieces, (CpuLoops{context, kWordsPerTask}), background.grid(), outside.grid());
  return unpack_bits(context, outside, mask.geometry(), BitsFor::unset_voxels);
}

}  // namespace tubula
