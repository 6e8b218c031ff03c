#pragma once

// A plain double-precision Gaussian, which shares no code with the library's.

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula::test {

inline std::vector<double> reference_kernel(double sigma) {
  const Index radius = std::max<Index>(1, std::llround(4 * sigma));
  std::vector<double> weights(2 * radius + 1);
  double width = std::max(sigma, 0.5);
  for (int round = 0; round < 60; ++round) {
    double sum = 0;
    double variance = 0;
    for (Index k = -radius; k <= radius; ++k) {
      const auto square = static_cast<double>(k * k);
      weights[k + radius] = std::exp(-square / (2 * width * width));
      sum += weights[k + radius];
      variance += square * weights[k + radius];
    }
    for (double& weight : weights) weight /= sum;
    width *= std::pow(sigma * sigma * sum / variance, sigma < 0.6 ? 0.1 : 0.5);
  }
  return weights;
}

inline double reference_sample(const double* line, Index stride, Index i, Index size, Border border) {
  const Index edge = std::clamp<Index>(i, 0, size - 1);
  if (edge == i || border == Border::repeat) return line[edge * stride];
  return 2 * line[edge * stride] - reference_sample(line, stride, 2 * edge - i, size, border);
}

inline std::vector<double> reference_gaussian(const Image& floats, const Vec3& sigma, Border border) {
  const Geometry& geometry = floats.geometry();
  std::vector<double> values(floats.data<float>(), floats.data<float>() + geometry.voxel_count());
  Index stride = 1;
  for (int axis = 0; axis < 3; stride *= geometry.size[axis++]) {
    const Index size = geometry.size[axis];
    if (sigma[axis] == 0 || size == 1) continue;
    const std::vector<double> weights = reference_kernel(sigma[axis] / geometry.spacing[axis]);
    const auto radius = static_cast<Index>(weights.size() / 2);
    std::vector<double> sums(values.size());
    for (Index voxel = 0; voxel < geometry.voxel_count(); ++voxel) {
      const Index i = voxel / stride % size;
      for (Index k = -radius; k <= radius; ++k)
        sums[voxel] +=
            weights[k + radius] * reference_sample(&values[voxel - i * stride], stride, i + k, size, border);
    }
    values = sums;
  }
  return values;
}

}  // namespace tubula::test
