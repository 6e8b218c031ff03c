#include "tubula/filters/binary/voxel_list.hpp"

#include "tubula/filters/binary/voxel_list_backend.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {

Buffer<Index> list_set_voxels(const Context& context, const Image& mask) {
  const BitMask bits = pack_bits(context, mask);
  return TUBULA_RUN_LOOPS(list_offsets, CpuLoops{context}, bits.grid());
}

std::vector<float> gather(const Context& context, const Image& floats, const Buffer<Index>& offsets) {
  const Image image = to_device(context, floats);
  const Buffer<float> values(context, offsets.size());
  TUBULA_RUN_LOOPS(gather_values, CpuLoops{context}, image.data<float>(), offsets, values.data());
  return values.to_vector(context);
}

std::vector<std::uint8_t> read_voxels(const Context& context, const Image& mask,
                                      const Buffer<Index>& offsets) {
  const Buffer<std::uint8_t> values(context, offsets.size());
  const MaskEdit edit{MaskEdit::Kind::read, offsets.size(), values.data(), mask.data<std::uint8_t>(),
                      offsets.data()};
  TUBULA_RUN_LOOPS(edit_mask, CpuLoops{context}, edit);
  return values.to_vector(context);
}

void set_voxels(const Context& context, Image& mask, const Buffer<Index>& offsets) {
  const MaskEdit edit{MaskEdit::Kind::set, offsets.size(), mask.data<std::uint8_t>(), nullptr,
                      offsets.data()};
  TUBULA_RUN_LOOPS(edit_mask, CpuLoops{context}, edit);
}

void intersect(const Context& context, Image& mask, const Image& other) {
  const MaskEdit edit{MaskEdit::Kind::intersect, mask.geometry().voxel_count(), mask.data<std::uint8_t>(),
                      other.data<std::uint8_t>(), nullptr};
  TUBULA_RUN_LOOPS(edit_mask, CpuLoops{context}, edit);
}

}  // namespace tubula
