#include "tubula/filters/resample/regrid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr Index kRowsInPiece = 256;
constexpr double kSamePlace = 0.05;  // In voxels, as in same_grid.

/// From the voxel indices of one grid to those of another.
struct IndexMap {
  Vec3 start;
  std::array<Vec3, 3> steps;

  IndexMap(const Geometry& from, const Geometry& to) : start(to.world_to_index(from.origin)) {
    for (int axis = 0; axis < 3; ++axis)
      steps.at(axis) = to.world_to_index(from.origin + from.direction.at(axis) * from.spacing[axis]) - start;
  }

  Vec3 operator()(const Vec3& index) const {
    return start + steps[0] * index.x + steps[1] * index.y + steps[2] * index.z;
  }
};

/// The part of a row of one grid that lies in another, and the nearest voxel there for each of its own.
struct Row {
  Index begin = 0;
  Index end = 0;

  Row(const IndexMap& map, Index row, const Index3& own, const Index3& other)
      : step_(map.steps[0]), other_(other) {
    // The nudge keeps rounding errors from deciding a tie between two voxels.
    constexpr double kHalf = 0.5 + 1e-4;
    first_ = map(Index3{0, row % own.y, row / own.y}.as<double>()) + Vec3{kHalf, kHalf, kHalf};
    double low = 0;
    auto high = static_cast<double>(own.x);
    for (int axis = 0; axis < 3; ++axis) {
      const double slope = step_[axis] == 0 ? 1e-300 : step_[axis];
      const double enters = -first_[axis] / slope;
      const double leaves = (static_cast<double>(other[axis]) - first_[axis]) / slope;
      low = std::max(low, std::min(enters, leaves));
      high = std::min(high, std::max(enters, leaves));
    }
    if (!(low < high)) return;
    begin = static_cast<Index>(std::ceil(low));
    end = static_cast<Index>(std::ceil(high));
  }

  Index nearest(Index x) const {
    const Index3 voxel = (first_ + step_ * static_cast<double>(x)).as<Index>();
    return std::min(voxel.x, other_.x - 1) +
           other_.x * (std::min(voxel.y, other_.y - 1) + other_.y * std::min(voxel.z, other_.z - 1));
  }

 private:
  Vec3 first_;
  Vec3 step_;
  Index3 other_;
};

Image nearest_values(const Context& context, const Image& mask, const Geometry& grid) {
  Image result(grid, mask.type(), mask.channels());
  const IndexMap map(grid, mask.geometry());
  const Index bytes = bytes_per_voxel(mask);
  const auto* source = static_cast<const char*>(mask.bytes());
  parallel_for(context, grid.size.y * grid.size.z, kRowsInPiece, [&](Index first, Index last) {
    for (Index number = first; number < last; ++number) {
      const Row row(map, number, grid.size, mask.geometry().size);
      char* target = static_cast<char*>(result.bytes()) + number * grid.size.x * bytes;
      // With a constant size, a copy is one instruction.
      const auto copy = [=](Index size) {
        for (Index x = row.begin; x < row.end; ++x)
          std::memcpy(target + x * size, source + row.nearest(x) * size, size);
      };
      bytes == 1 ? copy(1) : bytes == 2 ? copy(2) : copy(bytes);
    }
  });
  return result;
}

Index count_not_zero(const char* voxels, Index count, Index bytes) {
  if (bytes == 1) return count - std::count(voxels, voxels + count, 0);
  Index found = 0;
  const char* end = voxels + count * bytes;
  for (const char* at = voxels; (at = std::find_if(at, end, [](char byte) { return byte != 0; })) != end;
       ++found)
    at += bytes - (at - voxels) % bytes;
  return found;
}

double share_outside(const Context& context, const Image& mask, const Geometry& grid) {
  const Index3 size = mask.geometry().size;
  const IndexMap map(mask.geometry(), grid);
  const Index bytes = bytes_per_voxel(mask);
  std::atomic<Index> all = 0;
  std::atomic<Index> inside = 0;
  parallel_for(context, size.y * size.z, kRowsInPiece, [&](Index first, Index last) {
    for (Index number = first; number < last; ++number) {
      const char* voxels = static_cast<const char*>(mask.bytes()) + number * size.x * bytes;
      const Index set = count_not_zero(voxels, size.x, bytes);
      if (set == 0) continue;
      const Row row(map, number, size, grid.size);
      all += set;
      inside += count_not_zero(voxels + row.begin * bytes, row.end - row.begin, bytes);
    }
  });
  return all == 0 ? 0 : 1 - static_cast<double>(inside) / static_cast<double>(all);
}

/// Whether the voxels of `part` are those of a box in `whole`.
bool is_part(const Geometry& part, const Geometry& whole) {
  const IndexMap map(part, whole);
  const Vec3 last = (part.size - Index3{1, 1, 1}).as<double>();
  const Vec3 first = {std::round(map.start.x), std::round(map.start.y), std::round(map.start.z)};
  Vec3 opposite = first;
  for (int axis = 0; axis < 3; ++axis) {
    if (last[axis] == 0) continue;
    const Vec3& step = map.steps.at(axis);
    const Vec3 whole_step{std::round(step.x), std::round(step.y), std::round(step.z)};
    if (norm(whole_step) != 1 || distance(step, whole_step) * last[axis] > kSamePlace) return false;
    opposite = opposite + whole_step * last[axis];
  }
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::minmax({first[axis], opposite[axis]});
    if (low < 0 || high >= static_cast<double>(whole.size[axis])) return false;
  }
  return distance(first, map.start) <= kSamePlace;
}

bool is_unplaced(const Geometry& geometry) {
  return geometry.origin == Vec3{} && geometry.spacing == Vec3{1, 1, 1};
}

/// As after a program that saves an array without the header that it came with.
bool lost_its_place(const Geometry& geometry, const Geometry& other) {
  return geometry.voxel_count() == other.voxel_count() && geometry.origin == Vec3{} &&
         (is_unplaced(geometry) || distance(geometry.spacing, other.spacing) < 1e-4);
}

std::string describe(const Geometry& grid) {
  return fmt::format("{}x{}x{} voxels of {:.4g}x{:.4g}x{:.4g} {} from {:.5g},{:.5g},{:.5g}", grid.size.x,
                     grid.size.y, grid.size.z, grid.spacing.x, grid.spacing.y, grid.spacing.z,
                     name(grid.units), grid.origin.x, grid.origin.y, grid.origin.z);
}

}  // namespace

RegriddedMask mask_on_grid(const Context& context, const Image& mask, const Geometry& grid,
                           std::string_view what) {
  const Geometry& own = mask.geometry();
  if (same_grid(own, grid)) return {mask.with_geometry(grid)};
  const std::string both = fmt::format("it has {}, the image {}", describe(own), describe(grid));
  const auto refuse = [&](std::string_view cause, std::string_view advice) {
    throw input_error("{} {} ({}); {}", what, cause, both, advice);
  };
  if (own.units != grid.units && own.size == grid.size) {
    return {
        mask.with_geometry(grid),
        fmt::format("{} is matched to the image voxel for voxel, since only one of them has a physical size",
                    what)};
  }
  if (own.units != grid.units || (is_unplaced(own) && is_unplaced(grid) && own.size != grid.size))
    refuse("differs in size from the image, and has no position to go by", "give it the image's size");
  const bool nested = is_part(own, grid) || is_part(grid, own);
  if (!nested && (lost_its_place(own, grid) || lost_its_place(grid, own))) {
    refuse("has another origin, spacing or direction than the image, as if one had lost its header",
           "save both with the same geometry");
  }
  const Image host = to_host(context, mask);
  const double outside = share_outside(context, host, grid);
  RegriddedMask result{nearest_values(context, host, grid), "", outside};
  // A small image may fall between the centres of a coarse mask's voxels.
  if (outside == 1 && count_not_zero(static_cast<const char*>(result.mask.bytes()), grid.voxel_count(),
                                     bytes_per_voxel(host)) == 0) {
    refuse("lies outside the image", "give the mask that belongs to this image, or register the two");
  }
  if (nested) return result;
  result.remark = fmt::format("the mask is resampled onto the image's grid by position ({})", both);
  if (outside > 0) result.remark += fmt::format("; {:.3g}% of it lies outside the image", 100 * outside);
  return result;
}

}  // namespace tubula
