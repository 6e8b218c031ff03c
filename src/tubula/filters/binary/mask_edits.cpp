#include "tubula/filters/binary/mask_edits.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/binary/mask_edits_backend.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {
namespace {

void edit_mask_cpu(const Context& context, const MaskEdit& edit) {
  edit_mask(CpuLoops{context}, edit);
}

}  // namespace

std::vector<std::uint8_t> read_voxels(const Context& context, const Image& mask,
                                      const Buffer<Index>& offsets) {
  const Buffer<std::uint8_t> values(context, offsets.size());
  const MaskEdit edit{MaskEdit::Kind::read, offsets.size(), values.data(), mask.data<std::uint8_t>(),
                      offsets.data()};
  TUBULA_DISPATCH(edit_mask, context, edit);
  return values.to_vector(context);
}

void set_voxels(const Context& context, Image& mask, const Buffer<Index>& offsets) {
  const MaskEdit edit{MaskEdit::Kind::set, offsets.size(), mask.data<std::uint8_t>(), nullptr,
                      offsets.data()};
  TUBULA_DISPATCH(edit_mask, context, edit);
}

void intersect(const Context& context, Image& mask, const Image& other) {
  const MaskEdit edit{MaskEdit::Kind::intersect, mask.geometry().voxel_count(), mask.data<std::uint8_t>(),
                      other.data<std::uint8_t>(), nullptr};
  TUBULA_DISPATCH(edit_mask, context, edit);
}

}  // namespace tubula
