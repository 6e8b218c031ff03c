#include <cfloat>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/render/rays/shading_lanes.hpp"

namespace tubula {
namespace {

namespace rays = scalar::rays;

// A warp covers 8 by 4 pixels, whose rays read the same few cache lines.
constexpr int kTileWidth = 8;
constexpr int kTileHeight = 16;

template <RayMode kMode>
__global__ void __launch_bounds__(kTileWidth* kTileHeight)
    cast_kernel(RayJob job, unsigned tiles_across, unsigned tiles_down) {
  const unsigned x = blockIdx.x % tiles_across * kTileWidth + threadIdx.x;
  const unsigned y = blockIdx.x / tiles_across % tiles_down * kTileHeight + threadIdx.y;
  const unsigned frame = blockIdx.x / tiles_across / tiles_down;
  if (x >= job.size.x || y >= job.size.y) return;
  const RayView view = job.views[frame];
  const rays::Seen seen = rays::see<kMode>(job, view, static_cast<float>(x), static_cast<float>(y));
  const Index pixel = (frame * job.size.y + y) * job.size.x + x;
  job.put(pixel, {seen.colour.x, seen.colour.y, seen.colour.z}, seen.brightness, seen.depth);
  job.put_normal(pixel, frame, {seen.normal.x, seen.normal.y, seen.normal.z});
}

}  // namespace

void cast_rays_cuda(const Context& context, const RayJob& job) {
  const RayMode mode = job.style.mode;
  const auto kernel = mode == RayMode::maximum  ? cast_kernel<RayMode::maximum>
                      : mode == RayMode::volume ? cast_kernel<RayMode::volume>
                      : mode == RayMode::walls  ? cast_kernel<RayMode::walls>
                                                : cast_kernel<RayMode::surface>;
  const auto across = static_cast<unsigned>(divide_up(job.size.x, kTileWidth));
  const auto down = static_cast<unsigned>(divide_up(job.size.y, kTileHeight));
  launch(context, "cast rays", kernel,
         {across * down * static_cast<unsigned>(job.size.z), dim3(kTileWidth, kTileHeight)}, job, across,
         down);
}

void interpolate_rows_cuda(const Context& context, const RowJob& job) {
  launch_for_each(context, "interpolate rows", job.count * job.length, [job] __device__(Index item) {
    job.values[item] =
        rays::sample_row(job, job.rows[item / job.length], static_cast<float>(item % job.length));
  });
}

void pool_maxima_cuda(const Context& context, const Grid<const float>& source, int side,
                      const Grid<float>& target) {
  launch_for_each(context, "pool maxima", target.count(), [source, side, target] __device__(Index item) {
    const Index3 first = target.voxel(item) * Index{kBrickSide};
    const Index3 room = source.size - first;
    float most = -FLT_MAX;
    for (int z = 0; z < side && z < room.z; ++z) {
      for (int y = 0; y < side && y < room.y; ++y) {
        const float* row = &source(first.x, first.y + y, first.z + z);
        for (int x = 0; x <= kBrickSide; ++x) {
          if (x < side && x < room.x) most = fmaxf(most, row[x]);
        }
      }
    }
    target.data[item] = most;
  });
}

void weigh_mask_cuda(const Context& context, const float* smoothed, const Grid<float>& mask) {
  launch_for_each(context, "weigh mask", mask.count(), [smoothed, mask] __device__(Index item) {
    mask.data[item] *= rays::mask_weight(smoothed[item]);
  });
}

}  // namespace tubula
