#include "tubula/centerline/trace/probe.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/compute/grid.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/centerline/trace/derivatives.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

/// The weights of the derivatives of order 0, 1 and 2 along one axis, for the voxels from `first` on.
struct AxisWeights {
  Index first = 0;
  Index count = 1;
  std::array<std::vector<float>, 3> of_order;
};

AxisWeights axis_weights(double position, double sigma, double spacing, Index size) {
  constexpr double kLeastWidth = 0.7;
  constexpr double kReach = 3.5;
  const double centre = position / spacing;
  const double width = std::max(sigma / spacing, kLeastWidth);
  const auto first = static_cast<Index>(std::floor(centre - kReach * width));
  const auto last = static_cast<Index>(std::ceil(centre + kReach * width));
  std::vector<double> bell(last - first + 1);
  double sum = 0;
  double mean = 0;
  double square = 0;
  for (Index i = first; i <= last; ++i) {
    const double offset = static_cast<double>(i) - centre;
    const double weight = bell[i - first] = std::exp(-offset * offset / (2 * width * width));
    sum += weight;
    mean += weight * offset;
    square += weight * offset * offset;
  }
  // The samples' own moments make the derivatives of a constant vanish, however the bell is cut off.
  mean /= sum;
  const double variance = square / sum - mean * mean;
  const double unit = sigma / spacing / variance;

  AxisWeights weights{.first = std::clamp<Index>(first, 0, size - 1)};
  weights.count = std::clamp<Index>(last, 0, size - 1) - weights.first + 1;
  for (std::vector<float>& order : weights.of_order) order.resize(weights.count + kLanes);
  for (Index i = first; i <= last; ++i) {
    const double offset = static_cast<double>(i) - centre - mean;
    const double weight = bell[i - first] / sum;
    const Index place = std::clamp<Index>(i, 0, size - 1) - weights.first;
    weights.of_order[0][place] += static_cast<float>(weight);
    if (size == 1) continue;
    weights.of_order[1][place] += static_cast<float>(weight * offset * unit);
    weights.of_order[2][place] += static_cast<float>(weight * (offset * offset - variance) * unit * unit);
  }
  return weights;
}

/// Lanes run along x, whose weights come last.
void sum_derivatives(const Image& floats, const Vec3& position, double sigma, Derivatives& result) {
  const Grid<const float> grid = read_grid<float>(floats);
  const Vec3& spacing = floats.geometry().spacing;
  const AxisWeights xs = axis_weights(position.x, sigma, spacing.x, grid.size.x);
  const AxisWeights ys = axis_weights(position.y, sigma, spacing.y, grid.size.y);
  const AxisWeights zs = axis_weights(position.z, sigma, spacing.z, grid.size.z);
  for (Index x = 0; x < xs.count; x += kLanes) {
    Lane plain = Splat(0);
    Lane dy = plain;
    Lane dz = plain;
    Lane dyy = plain;
    Lane dyz = plain;
    Lane dzz = plain;
    for (Index z = 0; z < zs.count; ++z) {
      Lane slice = Splat(0);
      Lane slice_dy = slice;
      Lane slice_dyy = slice;
      Index offset = grid.offset(xs.first + x, ys.first, zs.first + z);
      for (Index y = 0; y < ys.count; ++y, offset += grid.size.x) {
        // Lanes that run on into the next row have no weight.
        const Lane values = load(grid.data + offset, grid.count() - offset);
        slice = MulAdd(values, Splat(ys.of_order[0][y]), slice);
        slice_dy = MulAdd(values, Splat(ys.of_order[1][y]), slice_dy);
        slice_dyy = MulAdd(values, Splat(ys.of_order[2][y]), slice_dyy);
      }
      plain = MulAdd(slice, Splat(zs.of_order[0][z]), plain);
      dy = MulAdd(slice_dy, Splat(zs.of_order[0][z]), dy);
      dyy = MulAdd(slice_dyy, Splat(zs.of_order[0][z]), dyy);
      dz = MulAdd(slice, Splat(zs.of_order[1][z]), dz);
      dyz = MulAdd(slice_dy, Splat(zs.of_order[1][z]), dyz);
      dzz = MulAdd(slice, Splat(zs.of_order[2][z]), dzz);
    }
    const auto along_x = [&](Lane sums, int order) HWY_ATTR -> double {
      return hn::GetLane(hn::SumOfLanes(LaneTag(), sums * load(&xs.of_order[order][x])));
    };
    const Vec3 mixed{along_x(dyz, 0), along_x(dz, 1), along_x(dy, 1)};
    result.value += along_x(plain, 0);
    result.gradient += {along_x(plain, 1), along_x(dy, 0), along_x(dz, 0)};
    result.hessian[0] += {along_x(plain, 2), mixed.z, mixed.y};
    result.hessian[1] += {mixed.z, along_x(dyy, 0), mixed.x};
    result.hessian[2] += {mixed.y, mixed.x, along_x(dzz, 0)};
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(sum_derivatives);

Derivatives derivatives_at(const Image& floats, const Vec3& position, double sigma) {
  Derivatives result;
  HWY_DYNAMIC_DISPATCH(sum_derivatives)(floats, position, sigma, result);
  return result;
}

}  // namespace tubula
#endif
