#include "tubula/filters/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/voxel_list.hpp"

namespace tubula {
namespace {

/// Places spread evenly over a unit cube without forming a lattice.
std::vector<Vec3> scattered_places() {
  // The powers of 1 / 1.2207..., the root of x^4 = x + 1, whose multiples fill a box most evenly.
  constexpr Vec3 kStride{0.8191725134, 0.6710436067, 0.5497004779};
  std::vector<Vec3> places(4096);
  Vec3 last;
  for (Vec3& place : places) {
    last += kStride;
    last -= Vec3{std::floor(last.x), std::floor(last.y), std::floor(last.z)};
    place = last;
  }
  return places;
}

std::vector<Index3> scattered_voxels(const Index3& size) {
  static const std::vector<Vec3> places = scattered_places();
  std::vector<Index3> voxels(places.size());
  std::ranges::transform(places, voxels.begin(),
                         [&](const Vec3& place) { return (place * size.as<double>()).as<Index>(); });
  return voxels;
}

std::vector<float> values_at(const Context& context, const Image& floats, const std::vector<Index>& offsets) {
  if (!is_overflow(context)) return gather(context, floats, Buffer<Index>(context, offsets));
  std::vector<std::size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return offsets[i]; });
  std::vector<float> values(offsets.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    values[order[i]] = floats.data<float>()[offsets[order[i]]];
    if (i % 64 == 0) trim_overflow(context);
  }
  return values;
}

}  // namespace

std::vector<float> scattered_values(const Context& context, const Image& floats) {
  const Grid<const float> grid = read_grid<float>(floats);
  std::vector<Index> offsets;
  for (const Index3& voxel : scattered_voxels(grid.size))
    offsets.push_back(grid.offset(voxel.x, voxel.y, voxel.z));
  return values_at(context, floats, offsets);
}

double curvature_noise(const Context& context, const Image& floats, double sigma) {
  return curvature_noise(floats.geometry(), sigma, [&](const std::vector<Index>& offsets) {
    return values_at(context, floats, offsets);
  });
}

double curvature_noise(
    const Geometry& geometry, double sigma,
    const std::function<std::vector<float>(const std::vector<Index>&)>& values_at_offsets) {
  const Vec3 sigma_in_voxels = Vec3{sigma, sigma, sigma} / geometry.spacing;
  const Grid<const float> grid{nullptr, geometry.size};
  const std::vector<Index3> probes = scattered_voxels(grid.size);
  const Index3 strides{1, grid.size.x, grid.size.x * grid.size.y};
  std::vector<Index> offsets(7 * probes.size());
  auto next = offsets.begin();
  for (const Index3& at : probes) {
    const Index centre = *next++ = grid.offset(at.x, at.y, at.z);
    for (int axis = 0; axis < 3; ++axis) {
      *next++ = at[axis] > 0 ? centre - strides[axis] : centre;
      *next++ = at[axis] + 1 < grid.size[axis] ? centre + strides[axis] : centre;
    }
  }
  const std::vector<float> values = values_at_offsets(offsets);

  std::vector<float> sizes;
  double largest_value = 0;
  for (std::size_t centre = 0; centre < values.size(); centre += 7) {
    double laplacian = 0;
    for (int side = 0; side < 6; ++side) {
      laplacian += (values[centre + 1 + side] - values[centre]) * sigma_in_voxels[side / 2] *
                   sigma_in_voxels[side / 2];
    }
    largest_value = std::max<double>(largest_value, std::abs(values[centre]));
    if (laplacian != 0) sizes.push_back(static_cast<float>(std::abs(laplacian)));
  }
  const double rounding = 1e-5 * largest_value + 1e-12;
  // Padding around a scan is left out. But where most is flat, the rest is vessels and not noise.
  if (sizes.size() < probes.size() / 2) return rounding;
  constexpr double kMedianOfNormal = 0.6745;
  const double variance_ratio = grid.size.z == 1 ? 8.0 / 3 : 5.0;
  return std::max(quantile(sizes, 0.5) / kMedianOfNormal / std::sqrt(variance_ratio), rounding);
}

}  // namespace tubula
