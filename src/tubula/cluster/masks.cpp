#include "tubula/cluster/masks.hpp"

#include <fmt/format.h>

#include "tubula/filters/resample/box.hpp"

namespace tubula::cluster {
namespace {

std::string mask_key(Mask which, Index block) {
  return fmt::format("mask{}/{}", static_cast<int>(which), block);
}

}  // namespace

Index write_mask(const Task& task, Mask which, const Image& mask) {
  const BitMask bits = pack_bits(task.context, mask);
  std::vector<Word> words(bits.grid().word_count());
  copy_to_host(task.context, words.data(), bits.grid().words, words.size() * sizeof(Word));
  Index count = 0;
  for (const Word word : words) count += word == 0 ? 0 : count_bits(word);
  if (count == 0) words.clear();
  task.storage.put(mask_key(which, task.block),
                   Packet().put(bits.grid().row_words, bits.grid().slice_words, words).bytes());
  return count;
}

std::shared_ptr<const MaskReader::Bits> MaskReader::bits_of(Index block) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = fetched_.find(block); found != fetched_.end()) return found->second;
  if (held_ > task_.memory / 8) {
    fetched_.clear();
    held_ = 0;
  }
  const auto bits = std::make_shared<Bits>();
  Packet(task_.storage.get(mask_key(which_, block))).take(bits->row_words, bits->slice_words, bits->words);
  held_ += bits->words.size() * sizeof(Word);
  return fetched_[block] = bits;
}

Image MaskReader::read(const VoxelBox& box) {
  Image mask(geometry_of(box, task_.geometry), PixelType::uint8);
  const Grid<std::uint8_t> target = write_grid<std::uint8_t>(mask);
  for (const Index block : task_.layout.tiles_in(box)) {
    const auto bits = bits_of(block);
    if (bits->words.empty()) continue;
    const VoxelBox core = task_.layout.core(block);
    const VoxelBox shared = intersection(box, core).value();
    const Index3 begin = shared.begin - core.begin;
    const Index3 end = shared.end - core.begin;
    const Index3 shift = core.begin - box.begin;
    for (Index z = begin.z; z < end.z; ++z) {
      for (Index y = begin.y; y < end.y; ++y) {
        const Word* row = bits->words.data() + z * bits->slice_words + y * bits->row_words;
        for (Index word = begin.x / kWordBits; word * kWordBits < end.x; ++word) {
          for_each_bit(row[word], [&](int bit) {
            const Index x = word * kWordBits + bit;
            if (x >= begin.x && x < end.x) target(x + shift.x, y + shift.y, z + shift.z) = 1;
          });
        }
      }
    }
  }
  return mask;
}

}  // namespace tubula::cluster
