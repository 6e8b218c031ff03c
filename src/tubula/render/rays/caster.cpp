#include "tubula/render/ray_caster.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/rays/backend.hpp"
#include "tubula/render/reformat/resample.hpp"

namespace tubula {
namespace {

/// A displacement in the patient frame as one in voxel indices.
Vec3f in_voxels(Geometry geometry, const Vec3& displacement) {
  geometry.origin = {};
  return geometry.world_to_index(displacement).as<float>();
}

Image pooled(const Context& context, const Image& floats, int side) {
  Geometry geometry;
  for (int axis = 0; axis < 3; ++axis)
    geometry.size[axis] = divide_up(floats.geometry().size[axis], kBrickSide);
  Image maxima = allocate_image(context, geometry, PixelType::float32);
  TUBULA_DISPATCH(pool_maxima, context, read_grid<float>(floats), side, write_grid<float>(maxima));
  return maxima;
}

}  // namespace

RayGrid ray_grid(const Image& floats) {
  // Steps along a ray are counted in floats.
  constexpr Index kLongestSide = Index{1} << 20;
  const Index3& size = floats.geometry().size;
  if (floats.geometry().voxel_count() > INT_MAX || std::max({size.x, size.y, size.z}) > kLongestSide) {
    throw resource_error(
        "an image of {}x{}x{} is too large to draw: the limits are 2^31 voxels, and 2^20 along a side; crop "
        "it with <roi>",
        size.x, size.y, size.z);
  }
  RayGrid grid{.data = floats.data<float>()};
  const Index3 stride{1, size.x, size.x * size.y};
  for (int axis = 0; axis < 3; ++axis) {
    grid.stride[axis] = size[axis] > 1 ? static_cast<int>(stride[axis]) : 0;
    grid.last[axis] = static_cast<float>(size[axis] - 1);
    grid.last_cell[axis] = std::max(0.0F, grid.last[axis] - 1);
  }
  return grid;
}

RayCaster::RayCaster(const Context& context, Image floats)
    : context_(context),
      floats_(std::move(floats)),
      // Interpolation within a brick reaches the first voxels of the next.
      bricks_(pooled(context, floats_, kBrickSide + 1)),
      blocks_(pooled(context, bricks_, kBrickSide)) {}

RayFrames RayCaster::render(std::span<const Pose> poses, const Lens& lens, const RayStyle& style,
                            RayOutputs outputs) const {
  if (poses.empty() || lens.width < 1 || lens.height < 1 || !(lens.fx > 0 && lens.fy > 0))
    throw usage_error("rendering needs a pose, and a positive size and focal length");
  if ((style.mode == RayMode::maximum || style.mode == RayMode::volume) && !(style.high > style.low))
    throw usage_error("the window is empty; give a high value above the low one");

  const Geometry& geometry = floats_.geometry();
  std::vector<RayView> host_views;
  for (const Pose& pose : poses) {
    host_views.push_back({geometry.world_to_index(pose.position).as<float>(), in_voxels(geometry, pose.right),
                          in_voxels(geometry, pose.down), in_voxels(geometry, pose.ahead)});
  }
  const Buffer<RayView> views(context_, host_views);

  const Geometry stack{.size = {lens.width, lens.height, std::ssize(poses)}, .units = Units::pixels};
  RayFrames frames;
  if (outputs.colour) frames.colour = allocate_image(context_, stack, PixelType::uint8, 3);
  if (outputs.brightness) frames.brightness = allocate_image(context_, stack, PixelType::float32);
  if (outputs.depth) frames.depth = allocate_image(context_, stack, PixelType::float32);
  if (outputs.normals)
    frames.normals = allocate_image(context_, {.size = stack.size * Index3{1, 1, 3}}, PixelType::float32);

  const RayJob job{.voxels = ray_grid(floats_),
                   .bricks = ray_grid(bricks_),
                   .blocks = ray_grid(blocks_),
                   .views = views.data(),
                   .size = stack.size,
                   .per_fx = static_cast<float>(1 / lens.fx),
                   .per_fy = static_cast<float>(1 / lens.fy),
                   .cx = static_cast<float>(lens.cx),
                   .cy = static_cast<float>(lens.cy),
                   .parallel = lens.parallel,
                   .style = style,
                   .colour = static_cast<std::uint8_t*>(frames.colour.bytes()),
                   .brightness = static_cast<float*>(frames.brightness.bytes()),
                   .depth = static_cast<float*>(frames.depth.bytes()),
                   .normals = static_cast<float*>(frames.normals.bytes())};
  TUBULA_DISPATCH(cast_rays, context_, job);
  return frames;
}

std::vector<float> sample_rows(const Context& context, const Image& floats,
                               const std::vector<SampleRow>& rows, Index length, float outside) {
  const Geometry& geometry = floats.geometry();
  std::vector<VoxelRow> host_rows;
  host_rows.reserve(rows.size());
  for (const SampleRow& row : rows)
    host_rows.push_back({geometry.world_to_index(row.first).as<float>(), in_voxels(geometry, row.step)});
  const Buffer<VoxelRow> voxel_rows(context, host_rows);
  const Buffer<float> values(context, voxel_rows.size() * length);
  const RowJob job{ray_grid(floats), voxel_rows.data(), voxel_rows.size(), length, outside, values.data()};
  TUBULA_DISPATCH(interpolate_rows, context, job);
  return values.to_vector(context);
}

void add_plane(std::vector<SampleRow>& rows, const Vec3& centre, const Vec3& across, const Vec3& down,
               Index width, Index height) {
  const Vec3 corner =
      centre - (across * static_cast<double>(width - 1) + down * static_cast<double>(height - 1)) / 2;
  for (Index y = 0; y < height; ++y) rows.push_back({corner + down * static_cast<double>(y), across});
}

Image smooth_mask(const Context& context, const Image& mask) {
  const Vec3 sigma = mask.geometry().spacing * 0.9;
  Image weights = to_float(context, to_mask(context, mask));
  Smoother smoother(Border::repeat);
  const Image smoothed = smoother(context, weights, sigma);
  TUBULA_DISPATCH(weigh_mask, context, smoothed.data<float>(), write_grid<float>(weights));
  return smoother(context, weights, sigma);
}

}  // namespace tubula
