#pragma once

#include <array>

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula {

/// The last source index under target index `i`. The first is `i * step`.
constexpr Index last_covered(Index i, Index step, Index size) {
  return (i + 1) * step <= size ? (i + 1) * step - 1 : size - 1;
}

/// The four source rows under a target row. Along an axis that is not halved they repeat.
constexpr std::array<const float*, 4> covered_rows(const Grid<const float>& source, const Index3& step,
                                                   Index y, Index z) {
  const Index last_y = last_covered(y, step.y, source.size.y);
  const Index last_z = last_covered(z, step.z, source.size.z);
  return {source.row(y * step.y, z * step.z), source.row(last_y, z * step.z), source.row(y * step.y, last_z),
          source.row(last_y, last_z)};
}

constexpr float covered_mean(const std::array<const float*, 4>& rows, Index x, Index step, Index size) {
  const auto column = [&](Index i) { return (rows[0][i] + rows[1][i]) + (rows[2][i] + rows[3][i]); };
  return (column(x * step) + column(last_covered(x, step, size))) * 0.125F;
}

// `step` is 2 along a halved axis, else 1.
void downsample_cpu(const Context& context, Grid<const float> source, Index3 step, Grid<float> target);
void downsample_cuda(const Context& context, Grid<const float> source, Index3 step, Grid<float> target);

}  // namespace tubula
