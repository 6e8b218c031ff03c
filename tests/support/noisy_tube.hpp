#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "support/images.hpp"

namespace tubula::test {

/// A solid straight tube through the middle of an image, in white noise.
struct NoisyTube {
  Geometry geometry{.size = {44, 40, 28}, .spacing = {0.39, 0.39, 0.6}};
  Vec3 axis{0.8, 0.48, 0.36};  ///< A unit vector.
  double radius = 1;
  double contrast = 300;
  double noise = 60;

  double distance(const Index3& voxel) const {
    const Vec3 across = cross((voxel - geometry.size / Index{2}).as<double>() * geometry.spacing, axis);
    return std::sqrt(dot(across, across));
  }

  Image image(unsigned seed = 5) const {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    return make_image<float>(geometry, [&](Index x, Index y, Index z) {
      const double inside = std::clamp(0.5 + (radius - distance({x, y, z})) / geometry.spacing.x, 0.0, 1.0);
      return contrast * inside + noise * normal(random);
    });
  }
};

/// The root of the mean squared difference.
template <class A, class B>
double rms_difference(const std::vector<A>& a, const std::vector<B>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::pow(static_cast<double>(a[i]) - b.at(i), 2);
  return std::sqrt(sum / static_cast<double>(a.size()));
}

}  // namespace tubula::test
