#include "tubula/filters/binary/voxel_list.hpp"

#include <utility>

#include "tubula/filters/binary/voxel_list_backend.hpp"
#include "tubula/filters/loops_cpu.hpp"

namespace tubula {

NumberedMask::NumberedMask(const Context& context, BitMask bits)
    : bits_(std::move(bits)), counts_(TUBULA_RUN_LOOPS(count_by_word, CpuLoops{context}, bits_.grid())) {}

Buffer<Index> NumberedMask::offsets(const Context& context) const {
  Buffer<Index> list(context, count());
  TUBULA_RUN_LOOPS(list_offsets, CpuLoops{context}, grid(), list.data());
  return list;
}

Buffer<Index> list_set_voxels(const Context& context, const Image& mask) {
  return NumberedMask(context, pack_bits(context, mask)).offsets(context);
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
