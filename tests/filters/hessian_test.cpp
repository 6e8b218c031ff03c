#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tubula/filters/smooth/hessian_lanes.hpp"

namespace tubula::scalar::hessian_test {

Vec3 unit(const Vec3& v) {
  return v / std::sqrt(dot(v, v));
}

Hessian compose(const std::array<Vec3, 3>& axes, const Vec3& values) {
  const auto entry = [&](int i, int j) {
    double sum = 0;
    for (int k = 0; k < 3; ++k) sum += values[k] * axes[k][i] * axes[k][j];
    return static_cast<float>(sum);
  };
  return {entry(0, 0), entry(1, 1), entry(2, 2), entry(0, 1), entry(0, 2), entry(1, 2)};
}

double alignment(const LaneVector& v, const Vec3& axis) {
  return std::abs(dot(Vec3{v.x, v.y, v.z}, axis));
}

TEST(Hessian, IsExactForAQuadratic) {
  const auto at = [](int x, int y, int z) {
    return static_cast<float>(x * x + 2 * y * y + 3 * z * z + 4 * x * y + 5 * x * z + 6 * y * z + 7 * x + 8);
  };
  const Hessian h = hessian_at(at, hessian_factors({1, 2, 4}));
  EXPECT_EQ((std::array{h.xx, h.yy, h.zz, h.xy, h.xz, h.yz}), (std::array<float, 6>{2, 16, 96, 8, 20, 48}));
}

TEST(Hessian, RecoversAKnownEigensystemAtAnyMagnitude) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  const auto draw = [&] { return Vec3{normal(random), normal(random), normal(random)}; };
  for (const double size : {1e-14, 1e-6, 1.0, 1e6, 1e14}) {
    for (const Vec3& values : {Vec3{-1, -1, 0}, Vec3{-1, -0.4, 0.1}, Vec3{-1, 0, 1}, Vec3{0.2, 0.5, 1}}) {
      const double tolerance = (values.x == values.y ? 1e-3 : 3e-6) * size;
      for (int trial = 0; trial < 100; ++trial) {
        const Vec3 axis = unit(draw());
        const Vec3 across = unit(cross(axis, draw()));
        const Hessian h = compose({across, cross(axis, across), axis}, values * size);
        const Eigenvalues found = eigenvalues(h);
        ASSERT_NEAR(found.low, values.x * size, tolerance);
        ASSERT_NEAR(found.middle, values.y * size, tolerance);
        ASSERT_NEAR(found.high, values.z * size, 3e-6 * size);
        ASSERT_NEAR(alignment(eigenvector(h, found.high), axis), 1, 1e-5);
      }
    }
  }
}

TEST(Hessian, RecoversAKnownEigensystemIn2D) {
  for (int degrees = 0; degrees < 180; degrees += 15) {
    const Vec3 axis{std::cos(degrees * M_PI / 180), std::sin(degrees * M_PI / 180), 0};
    const Hessian full = compose({Vec3{-axis.y, axis.x, 0}, axis, Vec3{}}, {-3, 1, 0});
    const Hessian2D h{full.xx, full.yy, full.xy};
    EXPECT_NEAR(eigenvalues(h).low, -3, 1e-5);
    EXPECT_NEAR(eigenvalues(h).high, 1, 1e-5);
    EXPECT_NEAR(alignment(eigenvector(h, 1), axis), 1, 1e-5);
  }
}

TEST(Hessian, StaysFiniteWhenAllEigenvaluesAreEqual) {
  for (const float value : {0.0F, -2.0F}) {
    const Hessian h{value, value, value, 0, 0, 0};
    EXPECT_FLOAT_EQ(eigenvalues(h).low, value);
    EXPECT_FLOAT_EQ(eigenvalues(h).high, value);
    EXPECT_FLOAT_EQ(squared_length(eigenvector(h, value)), 1);
    EXPECT_FLOAT_EQ(squared_length(eigenvector(Hessian2D{value, value, 0}, value)), 1);
  }
}

}  // namespace tubula::scalar::hessian_test
