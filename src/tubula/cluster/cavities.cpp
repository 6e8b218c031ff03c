// A cavity may span any number of blocks. Each block numbers the pieces of its own background, and tells
// which piece lies behind each opening in its faces. An opening is a connected patch with background on both
// sides of a face, so the two blocks that share the face find the same ones in the same order.

#include <algorithm>
#include <array>
#include <climits>
#include <span>

#include "tubula/cluster/masks.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula::cluster {
namespace {

using Pieces = std::vector<std::uint32_t>;

constexpr int kFaces = 6;  ///< Two for each axis, the lower first.

std::span<std::uint8_t> bytes_of(Image& mask) {
  return {mask.data<std::uint8_t>(), mask.byte_count()};
}

Components background_pieces(const Task& task, Image mask) {
  for (std::uint8_t& voxel : bytes_of(mask)) voxel ^= 1;
  Components pieces = label_components(task.context, mask, Connectivity::faces);
  pieces.labels = to_host(task.context, pieces.labels);
  return pieces;
}

/// The piece behind each opening of a face. Past the volume's border lies background.
Pieces behind_openings(const Task& task, MaskReader& reader, const Image& labels, int face) {
  const int axis = face / 2;
  const VoxelBox core = task.core();
  VoxelBox inner{{}, core.size()};
  inner.begin[axis] = face % 2 == 0 ? 0 : inner.end[axis] - 1;
  inner.end[axis] = inner.begin[axis] + 1;
  Index3 outward = core.begin;
  outward[axis] += face % 2 == 0 ? -1 : 1;
  const VoxelBox outer{inner.begin + outward, inner.end + outward};

  const Image layer = crop(labels, inner.begin, inner.end);
  const auto* pieces = layer.data<std::uint32_t>();
  const bool is_border = !VoxelBox{{}, task.geometry.size}.contains(outer.begin);
  Image open = is_border ? Image(layer.geometry(), PixelType::uint8) : reader.read(outer);
  std::ranges::transform(bytes_of(open), std::span(pieces, open.byte_count()), open.data<std::uint8_t>(),
                         [](std::uint8_t set, std::uint32_t piece) { return set == 0 && piece != 0; });

  const Components openings = label_components(task.host, open, Connectivity::faces);
  const auto* numbers = openings.labels.data<std::uint32_t>();
  Pieces behind(openings.count);
  for (std::size_t i = 0; i < open.byte_count(); ++i) {
    if (numbers[i] != 0) behind[numbers[i] - 1] = pieces[i];
  }
  return behind;
}

struct Background {
  Index count = 0;
  std::array<Pieces, kFaces> behind;
  int before = 0;  ///< The pieces of all earlier blocks.
};

constexpr int kOutside = 0;

DisjointSets join_pieces(const TileLayout& layout, std::vector<Background>& blocks) {
  Index total = 0;
  for (Background& block : blocks) {
    block.before = static_cast<int>(total);
    total += block.count;
    if (total >= INT_MAX)
      throw Error(ErrorKind::input, "the mask has over two billion holes; remove its noise first");
  }
  DisjointSets joined(total + 1);
  const Grid<void*> places{nullptr, layout.pieces};
  for (Index number = 0; number < layout.count(); ++number) {
    const Background& block = blocks[number];
    for (int face = 0; face < kFaces; ++face) {
      Index3 next = places.voxel(number);
      next[face / 2] += face % 2 == 0 ? -1 : 1;
      const Background* other =
          places.contains(next.x, next.y, next.z) ? &blocks[places.offset(next.x, next.y, next.z)] : nullptr;
      for (std::size_t i = 0; i < block.behind[face].size(); ++i) {
        joined.join(
            block.before + static_cast<int>(block.behind[face][i]),
            other == nullptr ? kOutside : other->before + static_cast<int>(other->behind[face ^ 1].at(i)));
      }
    }
  }
  return joined;
}

}  // namespace

void find_openings(Task& task) {
  MaskReader reader(task, Mask::patched);
  const Components pieces = background_pieces(task, reader.read(task.core()));
  task.answer.put(pieces.count);
  for (int face = 0; face < kFaces; ++face)
    task.answer.put(behind_openings(task, reader, pieces.labels, face));
}

void fill_block(Task& task) {
  const auto enclosed = task.arguments.take<std::vector<std::uint8_t>>();
  MaskReader reader(task, Mask::patched);
  Image mask = reader.read(task.core());
  if (std::ranges::find(enclosed, 1) != enclosed.end()) {
    const Image labels = background_pieces(task, reader.read(task.core())).labels;
    const auto* piece = labels.data<std::uint32_t>();
    for (std::uint8_t& voxel : bytes_of(mask)) voxel |= enclosed[*piece++];
  }
  task.answer.put(write_mask(task, Mask::filled, mask));
}

Mask fill_cavities(Job& job, std::vector<Index>& set_counts) {
  const TileLayout& layout = job.layout();
  std::vector<Background> blocks(layout.count());
  job.run("finding cavities", find_openings, job.blocks(), {}, [&](Index block, Packet& answer) {
    answer.take(blocks[block].count);
    for (Pieces& behind : blocks[block].behind) answer.take(behind);
  });
  DisjointSets joined = join_pieces(layout, blocks);
  // By piece. Piece 0 is the mask itself.
  const auto enclosed_in = [&](Index block) {
    std::vector<std::uint8_t> enclosed(blocks[block].count + 1);
    for (int piece = 1; piece <= blocks[block].count; ++piece)
      enclosed[piece] = joined.find(blocks[block].before + piece) != kOutside ? 1 : 0;
    return enclosed;
  };
  const auto has_cavity = [&](Index block) { return std::ranges::max(enclosed_in(block)) != 0; };
  if (std::ranges::none_of(job.blocks(), has_cavity)) return Mask::patched;
  job.run(
      "filling cavities", fill_block, job.blocks(),
      [&](Index block, Packet& arguments) { arguments.put(enclosed_in(block)); },
      [&](Index block, Packet& answer) { answer.take(set_counts[block]); });
  return Mask::filled;
}

void fill_holes_once(Task& task) {
  const auto from = task.arguments.take<Mask>();
  const auto to = task.arguments.take<Mask>();
  const VoxelBox core = task.core();
  const VoxelBox box = task.window({kHoleReach, kHoleReach, kHoleReach});
  const Image filled =
      to_host(task.context, tubula::fill_holes(task.context, MaskReader(task, from).read(box), 1));
  task.answer.put(write_mask(task, to, crop(filled, core.begin - box.begin, core.end - box.begin)));
}

void fill_holes(Job& job, std::vector<Index>& set_counts) {
  constexpr std::array<Mask, kHolePasses + 1> kStates{Mask::given, Mask::half_patched, Mask::patched};
  for (int pass = 0; pass < kHolePasses; ++pass) {
    job.run(
        "filling holes", fill_holes_once, job.blocks(),
        [&](Index, Packet& arguments) { arguments.put(kStates.at(pass), kStates.at(pass + 1)); },
        [&](Index block, Packet& answer) { answer.take(set_counts[block]); });
  }
}

}  // namespace tubula::cluster
