#include "tubula/filters/resample/slices.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/pixel_cast.hpp"

namespace tubula {
namespace {

/// Where each slice starts, relative to the first: in pixels along x and y, and in mm along the normal.
std::vector<Vec3> slice_offsets(const Geometry& plane, const std::vector<Vec3>& positions) {
  std::vector<Vec3> offsets;
  for (const Vec3& position : positions) {
    const Vec3 shift = position - plane.origin;
    offsets.push_back({dot(shift, plane.direction[0]) / plane.spacing.x,
                       dot(shift, plane.direction[1]) / plane.spacing.y, dot(shift, plane.direction[2])});
  }
  return offsets;
}

/// The lower quartile, which keeps the detail of a finer part but passes over a single short step.
double fine_step(const std::vector<Vec3>& offsets) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < offsets.size(); ++i) steps.push_back(offsets[i].z - offsets[i - 1].z);
  std::ranges::sort(steps);
  return steps[steps.size() / 4];
}

/// Adds `weight` times slice `z`, moved by `shift` pixels, to the sums of one slice of the new grid.
template <class T>
void add_slice(const Image& slices, Index z, const Vec3& shift, double weight, double outside, Index3 target,
               std::vector<double>& sums) {
  const Index3 size = slices.geometry().size;
  const Index channels = slices.channels();
  const T* values = slices.data<T>() + z * size.x * size.y * channels;
  double* sum = sums.data();
  for (Index y = 0; y < target.y; ++y) {
    const double v = static_cast<double>(y) - shift.y;
    const double row = std::clamp(v, 0.0, static_cast<double>(size.y - 1));
    const auto y0 = static_cast<Index>(row);
    const T* upper = values + y0 * size.x * channels;
    const T* lower = values + std::min(y0 + 1, size.y - 1) * size.x * channels;
    for (Index x = 0; x < target.x; ++x) {
      const double u = static_cast<double>(x) - shift.x;
      const double column = std::clamp(u, 0.0, static_cast<double>(size.x - 1));
      const auto x0 = static_cast<Index>(column);
      const Index x1 = std::min(x0 + 1, size.x - 1);
      const bool inside = std::abs(u - column) <= 0.5 && std::abs(v - row) <= 0.5;
      for (Index channel = 0; channel < channels; ++channel) {
        const auto along = [&](const T* line) {
          const double left = line[x0 * channels + channel];
          return left + (line[x1 * channels + channel] - left) * (column - static_cast<double>(x0));
        };
        const double top = along(upper);
        *sum++ += weight * (inside ? top + (along(lower) - top) * (row - static_cast<double>(y0)) : outside);
      }
    }
  }
}

}  // namespace

Image resample_slices(const Context& context, const Image& slices, const std::vector<Vec3>& positions,
                      double most_growth) {
  Geometry grid = slices.geometry();
  const std::vector<Vec3> offsets = slice_offsets(grid, positions);
  Vec3 corner{};
  Vec3 size = grid.size.as<double>();
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(offsets, {}, [&](const Vec3& offset) { return offset[axis]; });
    corner[axis] = std::round(low[axis]);
    size[axis] += std::round(high[axis]) - corner[axis];
  }
  size.z = std::round(offsets.back().z / fine_step(offsets)) + 1;
  if (!(size.x * size.y * size.z <= most_growth * static_cast<double>(grid.voxel_count()))) return {};
  grid.origin = grid.index_to_world(corner);
  grid.size = size.as<Index>();
  grid.spacing.z = offsets.back().z / (size.z - 1);

  Image result(grid, slices.type(), slices.channels());
  const double outside = value_range(slices).lowest;
  parallel_for(context, grid.size.z, 1, [&](Index z, Index /*end*/) {
    const double height = static_cast<double>(z) * grid.spacing.z;
    const Index above =
        std::ranges::upper_bound(offsets.begin() + 1, offsets.end() - 1, height, {}, &Vec3::z) -
        offsets.begin();
    const double share = (height - offsets[above - 1].z) / (offsets[above].z - offsets[above - 1].z);
    std::vector<double> sums(grid.size.x * grid.size.y * slices.channels());
    visit_pixel_type(slices.type(), [&]<class T>(T) {
      for (const auto& [slice, weight] : {std::pair(above - 1, 1 - share), std::pair(above, share)}) {
        if (weight > 1e-9)
          add_slice<T>(slices, slice, offsets[slice] - corner, weight, outside, grid.size, sums);
      }
      std::ranges::transform(sums, result.data<T>() + z * std::ssize(sums), [](double sum) {
        return static_cast<T>(std::is_integral_v<T> ? std::round(sum) : sum);
      });
    });
  });
  return result;
}

}  // namespace tubula
