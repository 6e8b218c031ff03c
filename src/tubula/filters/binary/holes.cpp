#include "tubula/filters/binary/holes.hpp"

#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/binary/holes_backend.hpp"
#include "tubula/filters/binary/numbered_mask.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {

namespace {

BitMask with_holes_set(const Context& context, BitMask bits, const Geometry& geometry, int passes) {
  for (int pass = 0; pass < passes; ++pass) {
    const BitMask given = std::exchange(bits, BitMask(context, geometry.size));
    TUBULA_DISPATCH(set_holes, context, HoleSearch{given.grid(), geometry.spacing.as<float>()}, bits.grid());
  }
  return bits;
}

}  // namespace

void set_holes_cpu(const Context& context, const HoleSearch& search, const BitGrid& filled) {
  CpuLoops{context, 2048}.for_each("", filled.word_count(), [=](Index word) {
    const HoleSearch::Candidates candidates = search.candidates_in(word);
    Word set = search.bits.words[word];
    for (int normal = 0; normal < 3; ++normal) {
      for_each_bit(candidates.across[normal] & ~set, [&](int bit) {
        if (search.is_hole_across(filled.first_voxel(word) + Index3{bit, 0, 0}, normal))
          set |= Word{1} << bit;
      });
    }
    filled.words[word] = set;
  });
}

Image fill_holes(const Context& context, const Image& mask, int passes) {
  return unpack_bits(context, with_holes_set(context, pack_bits(context, mask), mask.geometry(), passes),
                     mask.geometry());
}

void paint_over_holes(const Context& context, Image& lumen, Image& greys) {
  const Geometry geometry = lumen.geometry();
  const BitMask given = pack_bits(context, std::exchange(lumen, {}));
  const BitMask filled = with_holes_set(context, given, geometry, kHolePasses);
  const BitMask skirts(context, geometry.size);
  const HolePainting painting{given.grid(), filled.grid(), write_grid<float>(greys)};
  TUBULA_RUN_LOOPS(mark_halos, CpuLoops{context}, painting, skirts.grid());
  TUBULA_RUN_LOOPS(paint_halos, (CpuLoops{context, 1024}), painting,
                   NumberedMask(context, skirts).offsets(context));
  lumen = unpack_bits(context, filled, geometry);
}

}  // namespace tubula
