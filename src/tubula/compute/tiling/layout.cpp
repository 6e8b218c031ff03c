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

/// Where core `piece` starts. Without a pitch, the two outer cores are wider by the halo that they lack.
Index cut(const TileLayout& layout, int axis, Index piece) {
  if (piece == layout.pieces[axis]) return layout.size[axis];
  if (piece == 0 || layout.pitch[axis] > 0) return piece * layout.pitch[axis];
  return layout.halo[axis] + (layout.size[axis] - 2 * layout.halo[axis]) * piece / layout.pieces[axis];
}

/// Undoes `cut` along each axis.
Index3 pieces_at(const TileLayout& layout, const Index3& voxel) {
  Index3 place;
  for (int axis = 0; axis < 3; ++axis) {
    for (Index past = layout.pieces[axis]; past - place[axis] > 1;) {
      const Index middle = (place[axis] + past) / 2;
      (cut(layout, axis, middle) <= voxel[axis] ? place[axis] : past) = middle;
    }
  }
  return place;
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

std::optional<VoxelBox> intersection(const VoxelBox& a, const VoxelBox& b) {
  VoxelBox shared;
  for (int axis = 0; axis < 3; ++axis) {
    shared.begin[axis] = std::max(a.begin[axis], b.begin[axis]);
    shared.end[axis] = std::min(a.end[axis], b.end[axis]);
  }
  return shared.contains(shared.begin) ? std::optional(shared) : std::nullopt;
}

VoxelBox TileLayout::core(Index tile) const {
  const Index3 place = Grid<void*>{nullptr, pieces}.voxel(tile);
  VoxelBox box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = cut(*this, axis, place[axis]);
    box.end[axis] = cut(*this, axis, place[axis] + 1);
  }
  return box;
}

VoxelBox TileLayout::widened(const VoxelBox& box, const Index3& margin) const {
  return intersection({box.begin - margin, box.end + margin}, {{}, size}).value_or(VoxelBox{});
}

Index3 TileLayout::largest_extent() const {
  Index3 widths;
  for (int axis = 0; axis < 3; ++axis) {
    widths[axis] = pitch[axis] > 0 ? std::min(pitch[axis] + 2 * halo[axis], size[axis])
                                   : width(size[axis], halo[axis], pieces[axis]);
  }
  return widths;
}

Index TileLayout::tile_at(const Index3& voxel) const {
  const auto [x, y, z] = pieces_at(*this, voxel);
  return Grid<void*>{nullptr, pieces}.offset(x, y, z);
}

std::vector<Index> TileLayout::tiles_in(const VoxelBox& box) const {
  const Index3 first = pieces_at(*this, box.begin);
  const Grid<void*> met{nullptr, pieces_at(*this, box.end - Index3{1, 1, 1}) - first + Index3{1, 1, 1}};
  std::vector<Index> tiles(met.count());
  for (Index i = 0; i < met.count(); ++i) {
    const auto [x, y, z] = first + met.voxel(i);
    tiles[i] = Grid<void*>{nullptr, pieces}.offset(x, y, z);
  }
  return tiles;
}

double TileLayout::cost(int devices) const {
  const Vec3 tile = largest_extent().as<double>();
  return static_cast<double>(divide_up(count(), devices)) *
         ((tile.x + kRowCost) * tile.y * tile.z + kTileCost);
}

TileLayout regular_layout(const Index3& size, const Index3& core, const Index3& halo) {
  TileLayout layout{size, halo};
  for (int axis = 0; axis < 3; ++axis) {
    layout.pitch[axis] = std::min(core[axis], size[axis]);
    layout.pieces[axis] = divide_up(size[axis], core[axis]);
  }
  return layout;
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
