#pragma once

// Scale-normalised Hessians in plain double precision, with Jacobi rotations for their eigensystems.

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

#include "support/smoothing.hpp"

namespace tubula::test {

using Matrix = std::array<std::array<double, 3>, 3>;
using Spectrum = std::array<double, 3>;

struct Eigensystem {
  Spectrum values;              ///< Ascending by size.
  std::array<Vec3, 2> vectors;  ///< Those of the first two values.
};

inline Eigensystem eigensystem_of(Matrix m) {
  Matrix vectors{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int rotation = 0; rotation < 15; ++rotation) {
    const int p = rotation % 3;
    const int q = (p + 1) % 3;
    if (m[p][q] == 0) continue;
    const double angle = std::atan(2 * m[p][q] / (m[q][q] - m[p][p])) / 2;
    const auto rotate = [c = std::cos(angle), s = std::sin(angle)](double& a, double& b) {
      std::tie(a, b) = std::pair(c * a - s * b, s * a + c * b);
    };
    for (int k = 0; k < 3; ++k) rotate(m[k][p], m[k][q]);
    for (int k = 0; k < 3; ++k) rotate(m[p][k], m[q][k]);
    for (int k = 0; k < 3; ++k) rotate(vectors[p][k], vectors[q][k]);
  }
  std::array order{0, 1, 2};
  std::ranges::sort(order, {}, [&](int k) { return std::abs(m[k][k]); });
  const auto [first, second, third] = order;
  const auto vector = [&](int k) { return Vec3{vectors[k][0], vectors[k][1], vectors[k][2]}; };
  return {{m[first][first], m[second][second], m[third][third]}, {vector(first), vector(second)}};
}

/// In 2D the first eigenvalue is zero.
inline std::vector<Eigensystem> eigensystems_at(const Image& image, double sigma) {
  const Geometry& geometry = image.geometry();
  const Index3 size = geometry.size;
  const std::vector<double> smoothed = reference_gaussian(image, {sigma, sigma, sigma}, Border::slope);
  std::vector<Eigensystem> systems;
  for (Index voxel = 0; voxel < geometry.voxel_count(); ++voxel) {
    Index3 centre{voxel % size.x, voxel / size.x % size.y, voxel / size.x / size.y};
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] >= 3) centre[axis] = std::clamp<Index>(centre[axis], 1, size[axis] - 2);
    }
    const auto at = [&](int i, int di, int j, int dj) {
      Index3 near = centre;
      near[i] += di;
      near[j] += dj;
      for (int axis = 0; axis < 3; ++axis) near[axis] = std::clamp<Index>(near[axis], 0, size[axis] - 1);
      return smoothed[(near.z * size.y + near.y) * size.x + near.x];
    };
    Matrix m{};
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        const double difference =
            i == j ? at(i, 1, j, 0) - 2 * at(i, 0, j, 0) + at(i, -1, j, 0)
                   : (at(i, 1, j, 1) - at(i, 1, j, -1) - at(i, -1, j, 1) + at(i, -1, j, -1)) / 4;
        const bool flat = size[i] < 3 || size[j] < 3;
        m[i][j] = flat ? 0 : difference * sigma * sigma / (geometry.spacing[i] * geometry.spacing[j]);
      }
    }
    systems.push_back(eigensystem_of(m));
  }
  return systems;
}

}  // namespace tubula::test
