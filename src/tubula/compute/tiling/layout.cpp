#include "tubula/compute/tiling/layout.hpp"

#include <algorithm>
#include <vector>

#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

constexpr Index kNarrowestCore = 8;
// What starting a row, and a tile, costs in voxels. They keep rows long and tiles few where halos are thin.
constexpr double kRowCost = 16;
constexpr double kTileCost = 1 << 14;

/// Where core `piece` starts. The two outer cores need one halo only, so they are wider by the other.
Index cut(Index size, Index halo, Index pieces, Index piece) {
  if (piece == 0) return 0;
  return piece == pieces ? size : halo + (size - 2 * halo) * piece / pieces;
}

Index width(Index size, Index halo, Index pieces) {
  return pieces == 1 ? size : divide_up(size - 2 * halo, pieces) + 2 * halo;
}

/// The numbers of pieces along an axis that each give narrower tiles than the one before.
std::vector<Index> useful_counts(const TileLayout& finest, int axis) {
  const auto width_of = [&](Index pieces) { return width(finest.size[axis], finest.halo[axis], pieces); };
  std::vector<Index> counts{1};
  for (Index pieces = 2; pieces <= finest.pieces[axis]; ++pieces) {
    if (width_of(pieces) < width_of(counts.back())) counts.push_back(pieces);
  }
  return counts;
}

}  // namespace

VoxelBox TileLayout::core(Index tile) const {
  const Index3 place = Grid<void*>{nullptr, pieces}.voxel(tile);
  VoxelBox box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = cut(size[axis], halo[axis], pieces[axis], place[axis]);
    box.end[axis] = cut(size[axis], halo[axis], pieces[axis], place[axis] + 1);
  }
  return box;
}

VoxelBox TileLayout::extent(Index tile) const {
  VoxelBox box = core(tile);
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = std::max<Index>(box.begin[axis] - halo[axis], 0);
    box.end[axis] = std::min(box.end[axis] + halo[axis], size[axis]);
  }
  return box;
}

Index3 TileLayout::largest_extent() const {
  return {width(size.x, halo.x, pieces.x), width(size.y, halo.y, pieces.y), width(size.z, halo.z, pieces.z)};
}

double TileLayout::cost(int devices) const {
  const Vec3 tile = largest_extent().as<double>();
  return static_cast<double>(divide_up(count(), devices)) *
         ((tile.x + kRowCost) * tile.y * tile.z + kTileCost);
}

TileLayout finest_layout(const Index3& size, const Index3& halo) {
  TileLayout layout{size, halo};
  for (int axis = 0; axis < 3; ++axis) {
    layout.halo[axis] = std::min(halo[axis], size[axis]);
    const Index inner = size[axis] - 2 * layout.halo[axis];
    layout.pieces[axis] = std::max<Index>(divide_up(inner, std::max(layout.halo[axis], kNarrowestCore)), 1);
  }
  return layout;
}

Index3 widest_finest_tile(const Index3& halo) {
  Index3 size;
  for (int axis = 0; axis < 3; ++axis) size[axis] = 2 * halo[axis] + std::max(halo[axis], kNarrowestCore);
  return size;
}

std::optional<TileLayout> cheapest_layout(const Index3& size, const Index3& halo, int devices,
                                          const std::function<bool(const Index3&)>& fits) {
  const TileLayout finest = finest_layout(size, halo);
  const std::vector<Index> along_y = useful_counts(finest, 1);
  const std::vector<Index> along_z = useful_counts(finest, 2);
  std::optional<TileLayout> best;
  for (const Index x : useful_counts(finest, 0)) {
    for (const Index y : along_y) {
      const auto layout_with = [&](Index z) { return TileLayout{size, finest.halo, {x, y, z}}; };
      auto z = std::ranges::partition_point(
          along_z, [&](Index pieces) { return !fits(layout_with(pieces).largest_extent()); });
      // A few more cuts than memory asks for can give every device the same share.
      for (int extra = 0; extra < devices && z != along_z.end(); ++extra, ++z) {
        if (!best || layout_with(*z).cost(devices) < best->cost(devices)) best = layout_with(*z);
      }
    }
  }
  return best;
}

}  // namespace tubula
