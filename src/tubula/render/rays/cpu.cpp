#include <algorithm>
#include <cfloat>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/render/rays/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/render/rays/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/render/rays/shading_lanes.hpp"

TUBULA_LANES_BEGIN

// A packet is a small rectangle of pixels, whose rays stay together longer than those of a row.
constexpr Index kPacketWidth = std::min<Index>(4, kLanes);
constexpr Index kPacketHeight = kLanes / kPacketWidth;

template <RayMode kMode>
void cast_packet(const RayJob& job, const Index3& corner) {
  const Lane lane = hn::Iota(LaneTag(), 0);
  const Lane row = hn::Floor(lane * Splat(1.0F / kPacketWidth));
  const Lane column = lane - row * Splat(kPacketWidth);
  const Vec3f first = corner.as<float>();
  const rays::Seen seen =
      rays::see<kMode>(job, job.views[corner.z], column + Splat(first.x), row + Splat(first.y));
  float values[8][kLanes];
  store(seen.colour.x, values[0]);
  store(seen.colour.y, values[1]);
  store(seen.colour.z, values[2]);
  store(seen.brightness, values[3]);
  store(seen.depth, values[4]);
  store(seen.normal.x, values[5]);
  store(seen.normal.y, values[6]);
  store(seen.normal.z, values[7]);
  for (Index i = 0; i < kLanes; ++i) {
    const Index x = corner.x + i % kPacketWidth;
    const Index y = corner.y + i / kPacketWidth;
    if (x >= job.size.x || y >= job.size.y) continue;
    const Index pixel = (corner.z * job.size.y + y) * job.size.x + x;
    job.put(pixel, {values[0][i], values[1][i], values[2][i]}, values[3][i], values[4][i]);
    job.put_normal(pixel, corner.z, {values[5][i], values[6][i], values[7][i]});
  }
}

void cast_tile(const RayJob& job, const Index3& corner, Index side) {
  const RayMode mode = job.style.mode;
  const auto cast = mode == RayMode::maximum  ? cast_packet<RayMode::maximum>
                    : mode == RayMode::volume ? cast_packet<RayMode::volume>
                    : mode == RayMode::walls  ? cast_packet<RayMode::walls>
                                              : cast_packet<RayMode::surface>;
  for (Index y = corner.y; y < std::min(job.size.y, corner.y + side); y += kPacketHeight) {
    for (Index x = corner.x; x < std::min(job.size.x, corner.x + side); x += kPacketWidth)
      cast(job, {x, y, corner.z});
  }
}

void interpolate_some_rows(const RowJob& job, Index begin, Index end) {
  for (Index row = begin; row < end; ++row) {
    for (Index x = 0; x < job.length; x += kLanes) {
      store(rays::sample_row(job, job.rows[row], hn::Iota(LaneTag(), static_cast<float>(x))),
            job.values + row * job.length + x, job.length - x);
    }
  }
}

void pool_slice(const Grid<const float>& source, int side, const Grid<float>& target, Index slice) {
  const Index3& size = source.size;
  std::vector<float> most(size.x + kLanes + side);
  for (Index row = 0; row < target.size.y; ++row) {
    std::ranges::fill(most, -FLT_MAX);
    for (Index z = slice * kBrickSide; z < std::min(size.z, slice * kBrickSide + side); ++z) {
      for (Index y = row * kBrickSide; y < std::min(size.y, row * kBrickSide + side); ++y) {
        for (Index x = 0; x < size.x; x += kLanes)
          store(Max(load(source.row(y, z) + x, size.x - x), load(&most[x])), &most[x], size.x - x);
      }
    }
    for (Index x = 0; x < target.size.x; ++x) {
      float value = -FLT_MAX;
      for (int i = 0; i < side; ++i) value = std::max(value, most[x * kBrickSide + i]);
      target(x, row, slice) = value;
    }
  }
}

void weigh_mask_piece(const float* smoothed, float* mask, Index count) {
  for (Index i = 0; i < count; i += kLanes) {
    const Lane weight = rays::mask_weight(load(smoothed + i, count - i));
    store(load(mask + i, count - i) * weight, mask + i, count - i);
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(cast_tile);
HWY_EXPORT(interpolate_some_rows);
HWY_EXPORT(pool_slice);
HWY_EXPORT(weigh_mask_piece);

void cast_rays_cpu(const Context& context, const RayJob& job) {
  constexpr Index kSide = 32;
  const Grid<float> tiles{nullptr, {divide_up(job.size.x, kSide), divide_up(job.size.y, kSide), job.size.z}};
  parallel_for(context, tiles.count(), 1, [&](Index tile, Index) {
    HWY_DYNAMIC_DISPATCH(cast_tile)(job, tiles.voxel(tile) * Index3{kSide, kSide, 1}, kSide);
  });
}

void interpolate_rows_cpu(const Context& context, const RowJob& job) {
  parallel_for(context, job.count, 32, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(interpolate_some_rows)(job, begin, end);
  });
}

void pool_maxima_cpu(const Context& context, const Grid<const float>& source, int side,
                     const Grid<float>& target) {
  parallel_for(context, target.size.z, 1, [&](Index slice, Index) {
    HWY_DYNAMIC_DISPATCH(pool_slice)(source, side, target, slice);
  });
}

void weigh_mask_cpu(const Context& context, const float* smoothed, const Grid<float>& mask) {
  parallel_for(context, mask.count(), Index{1} << 18, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(weigh_mask_piece)(smoothed + begin, mask.data + begin, end - begin);
  });
}

}  // namespace tubula
#endif
