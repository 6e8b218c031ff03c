#include "tubula/segment/contour/front.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/segment/contour/backend.hpp"

namespace tubula {

ContourFront::ContourFront(const Context& context, Image host_image, ContourWindow window, const Index3& seed,
                           float edge_slope)
    : context_(context),
      image_(std::move(host_image)),
      window_(std::move(window)),
      seed_(seed),
      edge_slope_(edge_slope),
      tile_size_(contour_tile(image_.geometry().dimension())) {
  const Geometry& geometry = image_.geometry();
  for (int axis = 0; axis < 3; ++axis) tiles_.size[axis] = divide_up(geometry.size[axis], tile_size_[axis]);
  occupied_.resize(tiles_.count());
  queued_.resize(tiles_.count());

  constexpr double kStartRadius = 2.3;
  Image ball(window_.grey.geometry(), PixelType::float32);
  const Grid<float> grid = write_grid<float>(ball);
  const Grid<float> cube{nullptr, {5, 5, 5}};
  for (Index i = 0; i < cube.count(); ++i) {
    const Index3 step = cube.voxel(i) - Index3{2, 2, 2};
    const Vec3 length = step.as<double>() * geometry.spacing / geometry.finest_spacing();
    const Index3 at = seed - window_.box.begin + step;
    if (dot(length, length) > kStartRadius * kStartRadius || !grid.contains(at.x, at.y, at.z)) continue;
    grid(at.x, at.y, at.z) = 1;
    activate_around((seed + step) / tile_size_);
  }
  start_from(ball);
}

void ContourFront::start_from(const Image& host_field) {
  const Geometry& geometry = host_field.geometry();
  for (Image* field : {&field_, &spare_}) {
    *field = allocate_image(context_, geometry, PixelType::float32);
    copy_to_device(context_, field->bytes(), host_field.bytes(), host_field.byte_count());
  }
  if (edge_slope_ == 0) return;
  edge_weight_ = allocate_image(context_, geometry, PixelType::float32);
  const Vec3 scale = Vec3{1, 1, 1} / geometry.spacing * (geometry.finest_spacing() / 2 / edge_slope_);
  TUBULA_DISPATCH(find_edges, context_, read_grid<float>(window_.grey), scale.as<float>(),
                  edge_weight_.data<float>());
}

void ContourFront::activate_around(const Index3& tile) {
  for (int side = 0; side <= 6; ++side) {
    Index3 next = tile;
    if (side < 6) next[side / 2] += side % 2 == 0 ? -1 : 1;
    const Index offset = tiles_.offset(next.x, next.y, next.z);
    if (!window_.box.contains(next * tile_size_) || queued_[offset]) continue;
    queued_[offset] = true;
    active_.push_back(offset);
  }
}

void ContourFront::widen_to(const VoxelBox& wanted) {
  const Image old_field = to_host(context_, field_);
  const Index3 old_begin = window_.box.begin;
  window_.grey = edge_weight_ = field_ = spare_ = {};
  window_ = open_window(context_, image_, wanted);
  Image field(window_.grey.geometry(), PixelType::float32);
  paste(old_field, old_begin - window_.box.begin, field);
  start_from(field);
}

bool ContourFront::advance(const ContourForces& forces) {
  if (active_.empty()) return false;
  const std::vector<Index> tiles = std::exchange(active_, {});
  const VoxelBox box = window_.box;
  std::vector<Index3> corners;
  for (const Index tile : tiles) {
    corners.push_back(tiles_.voxel(tile) * tile_size_ - box.begin);
    queued_[tile] = false;
  }
  const Buffer<Index3> device_corners(context_, corners);
  const Buffer<int> device_reports(context_, std::ssize(tiles));
  const ContourRound round{.grey = read_grid<float>(window_.grey),
                           .edge_weight = edge_weight_.empty() ? nullptr : edge_weight_.data<float>(),
                           .before = field_.data<float>(),
                           .after = spare_.data<float>(),
                           .seed = seed_ - box.begin,
                           .forces = forces,
                           .corners = device_corners.data(),
                           .reports = device_reports.data(),
                           .tile_count = std::ssize(tiles)};
  TUBULA_DISPATCH(step_tiles, context_, round);
  std::swap(field_, spare_);

  const std::vector<int> reports = device_reports.to_vector(context_);
  VoxelBox wanted = box;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    occupied_[tiles[i]] = (reports[i] & kTileOccupied) != 0;
    if (!occupied_[tiles[i]]) continue;
    for (int axis = 0; axis < 3; ++axis) {
      const Index length = box.size()[axis];
      if (corners[i][axis] == 0 && box.begin[axis] > 0) wanted.begin[axis] = box.begin[axis] - length;
      if (corners[i][axis] + tile_size_[axis] >= length && box.end[axis] < image_.geometry().size[axis])
        wanted.end[axis] = box.end[axis] + length;
    }
  }
  if (wanted.size() != box.size()) widen_to(wanted);
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    if ((reports[i] & kTileMoved) != 0) activate_around(tiles_.voxel(tiles[i]));
  }
  return !active_.empty();
}

void ContourFront::wake() {
  for (const Index3& corner : occupied_tiles()) activate_around((corner + window_.box.begin) / tile_size_);
}

std::vector<Index3> ContourFront::occupied_tiles() const {
  std::vector<Index3> corners;
  for (Index tile = 0; tile < tiles_.count(); ++tile) {
    if (occupied_[tile]) corners.push_back(tiles_.voxel(tile) * tile_size_ - window_.box.begin);
  }
  return corners;
}

ContourWindow open_window(const Context& context, const Image& host_image, const VoxelBox& wanted) {
  const Geometry& geometry = host_image.geometry();
  const Index3 tile = contour_tile(geometry.dimension());
  VoxelBox box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = std::max<Index>(wanted.begin[axis], 0) / tile[axis] * tile[axis];
    box.end[axis] = std::min(divide_up(wanted.end[axis], tile[axis]) * tile[axis], geometry.size[axis]);
  }
  const double sigma = 1.15 * geometry.finest_spacing();
  const Image floats = to_float(context, crop(host_image, box.begin, box.end));
  return {box, gaussian(context, floats, {sigma, sigma, sigma})};
}

Index3 reach_of(const Geometry& geometry, double voxels) {
  Index3 reach;
  for (int axis = 0; axis < geometry.dimension(); ++axis)
    reach[axis] =
        static_cast<Index>(std::ceil(voxels * geometry.finest_spacing() / geometry.spacing[axis] - 1e-3));
  return reach;
}

}  // namespace tubula
