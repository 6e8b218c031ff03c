#include "tubula/filters/binary/voxel_list.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/binary/voxel_list_backend.hpp"

namespace tubula {

Buffer<Index> list_set_voxels(const Context& context, const Image& mask) {
  const BitMask bits = pack_bits(context, mask);
  return TUBULA_DISPATCH(list_offsets, context, bits.grid());
}

std::vector<float> gather(const Context& context, const Image& floats, const Buffer<Index>& offsets) {
  const Image image = to_device(context, floats);
  const Buffer<float> values(context, offsets.size());
  TUBULA_DISPATCH(gather, context, image.data<float>(), offsets, values.data());
  return values.to_vector(context);
}

}  // namespace tubula
