#include "tubula/filters/binary/bit_mask.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {

BitMask::BitMask(const Context& context, const Index3& size) {
  grid_.size = size;
  grid_.row_words = size.x / kWordBits + 1;
  grid_.slice_words = grid_.row_words * (size.y + 1);
  storage_ = Buffer<Word>(context, grid_.word_count() + 2 * grid_.margin(), Fill::zeros);
  grid_.words = storage_.data() + grid_.margin();
}

Image as_byte_mask(const Context& context, const Image& mask) {
  if (mask.empty()) throw Error(ErrorKind::usage, "the mask has no voxels; read or allocate an image first");
  const bool is_bytes = mask.type() == PixelType::uint8 && mask.channels() == 1;
  return is_bytes ? to_device(context, mask) : to_mask(context, mask);
}

BitMask pack_bits(const Context& context, const Image& mask, BitsFor meaning) {
  const Image bytes = as_byte_mask(context, mask);
  BitMask bits(context, mask.geometry().size);
  TUBULA_DISPATCH(pack_bits, context, bytes.data<std::uint8_t>(), meaning, bits.grid());
  return bits;
}

Image unpack_bits(const Context& context, const BitMask& bits, const Geometry& geometry, BitsFor meaning) {
  Image mask = allocate_image(context, geometry, PixelType::uint8, 1, Fill::zeros);
  TUBULA_DISPATCH(unpack_bits, context, bits.grid(), meaning, mask.data<std::uint8_t>());
  return mask;
}

Image mask_to_host(const Context& context, const Image& mask) {
  if (mask.device() == Device::cpu) return mask;
  const BitMask packed = pack_bits(context, mask);
  BitGrid bits = packed.grid();
  UnsetVector<Word> words(bits.word_count());
  copy_to_host(context, words.data(), bits.words, words.size() * sizeof(Word));
  bits.words = words.data();
  Image result(mask.geometry(), PixelType::uint8);
  unpack_bits_cpu(context, bits, BitsFor::set_voxels, result.data<std::uint8_t>());
  return result;
}

}  // namespace tubula
