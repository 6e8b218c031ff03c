#include <algorithm>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/compute/simd/denormals.hpp"
#include "tubula/segment/contour/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/segment/contour/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/filters/smooth/neighbour_lanes.hpp"
#include "tubula/segment/contour/lanes.hpp"

TUBULA_LANES_BEGIN

struct LocalLanes {
  const float* centre;

  HWY_INLINE Lane operator()(int offset) const { return load(centre + offset); }
};

/// Copies a tile and its rim, or ones if there is no source. What lies outside the grid becomes 0.
template <int kDimension>
void load_tile(const Grid<const float>& source, const Index3& corner, float* local) {
  using Layout = TileLayout<kDimension>;
  std::fill_n(local, Layout::kCount, 0.0F);
  const int first = corner.x == 0 ? 0 : -1;
  const Index count = std::min<Index>(Layout::kWidth + 1, source.size.x - corner.x) - first;
  for (int z = -Layout::kRimZ; z < Layout::kDepth + Layout::kRimZ; ++z) {
    for (int y = -1; y <= Layout::kHeight; ++y) {
      if (!source.contains(corner.x, corner.y + y, corner.z + z)) continue;
      float* row = local + Layout::place(first, y, z);
      if (source.data == nullptr)
        std::fill_n(row, count, 1.0F);
      else
        std::copy_n(&source(corner.x + first, corner.y + y, corner.z + z), count, row);
    }
  }
}

template <int kDimension>
int step_tile(const ContourRound& round, const Index3& corner) {
  using Layout = TileLayout<kDimension>;
  const Index3 size = round.grey.size;
  const ContourForces forces = round.forces;
  float fields[3][Layout::kCount];
  float edge_weight[Layout::kCount];
  float force[Layout::kCount];
  load_tile<kDimension>({round.before, size}, corner, fields[0]);
  load_tile<kDimension>({round.edge_weight, size}, corner, edge_weight);
  load_tile<kDimension>(round.grey, corner, force);
  for (const int copy : {1, 2}) std::copy_n(fields[0], Layout::kCount, fields[copy]);

  const Index3 room = size - corner;
  const int height = static_cast<int>(std::min<Index>(Layout::kHeight, room.y));
  const int depth = static_cast<int>(std::min<Index>(Layout::kDepth, room.z));
  const auto for_each_vector = [&](const auto& visit) HWY_ATTR {
    for (int z = 0; z < depth; ++z) {
      for (int y = 0; y < height; ++y) {
        for (int x = 0; x < Layout::kWidth; x += kLanes) visit(Layout::place(x, y, z));
      }
    }
  };
  for_each_vector([&](int i) TUBULA_LANE_LAMBDA {
    store(force_at(load(force + i), load(edge_weight + i), forces), force + i);
  });

  const Vector3<int> seed = (round.seed - corner).as<int>();
  const bool holds_seed = VoxelBox{corner, corner + contour_tile(kDimension)}.contains(round.seed);
  float* now = fields[1];
  float* next = fields[2];
  for (int step = 0; step < kStepsPerRound; ++step, std::swap(now, next)) {
    for_each_vector([&](int i) TUBULA_LANE_LAMBDA {
      const Lane value = step_field<kDimension>(LocalLanes{now + i}, LocalLanes{edge_weight + i},
                                                load(force + i), forces.per_voxel);
      store(IfThenElseZero(load(edge_weight + i) > Splat(0), value), next + i);
    });
    if (holds_seed) next[Layout::place(seed.x, seed.y, seed.z)] = 1;
  }

  int report = 0;
  for_each_vector([&](int i) TUBULA_LANE_LAMBDA {
    if (Any(Abs(load(now + i) - load(fields[0] + i)) > Splat(kRestingChange))) report |= kTileMoved;
    if (Any(load(now + i) > Splat(0.5F))) report |= kTileOccupied;
  });
  const float* kept = (report & kTileMoved) != 0 ? now : fields[0];
  for (int z = 0; z < depth; ++z) {
    for (int y = 0; y < height; ++y) {
      std::copy_n(kept + Layout::place(0, y, z), std::min<Index>(Layout::kWidth, room.x),
                  round.after + round.grey.offset(corner.x, corner.y + y, corner.z + z));
    }
  }
  return report;
}

void step_tile_span(const ContourRound& round, Index begin, Index end) {
  const FlushDenormals flush;
  for (Index i = begin; i < end; ++i)
    round.reports[i] = (round.grey.size.z == 1 ? step_tile<2> : step_tile<3>)(round, round.corners[i]);
}

void find_edges_in_rows(Grid<const float> grey, Vec3f scale, float* edge_weight, Index begin, Index end) {
  for (Index row = begin; row < end; ++row) {
    walk_row(grey, row % grey.size.y, row / grey.size.y, EdgeRule::clamp,
             [&](Index x, const auto& at) HWY_ATTR {
               store(edge_weight_at(at, scale), edge_weight + row * grey.size.x + x, grey.size.x - x);
             });
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(step_tile_span);
HWY_EXPORT(find_edges_in_rows);

void step_tiles_cpu(const Context& context, const ContourRound& round) {
  parallel_for(context, round.tile_count, 8, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(step_tile_span)(round, begin, end);
  });
}

void find_edges_cpu(const Context& context, Grid<const float> grey, const Vec3f& scale, float* edge_weight) {
  parallel_for(context, grey.size.y * grey.size.z, 256, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(find_edges_in_rows)(grey, scale, edge_weight, begin, end);
  });
}

}  // namespace tubula
#endif
