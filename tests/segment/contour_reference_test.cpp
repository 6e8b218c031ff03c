// The tiled, single-precision front beside the same equation stepped over a whole image in doubles.

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/segment/contour/front.hpp"

namespace tubula::test::contour_reference_test {

TUBULA_BACKEND_SUITE(ContourReference, every_backend());

struct Volume {
  Grid<const double> shape;
  std::vector<double> values;

  bool has(const Index3& at) const { return shape.contains(at.x, at.y, at.z); }
  double operator()(const Index3& at) const { return has(at) ? values[shape.offset(at.x, at.y, at.z)] : 0; }
};

Index3 unit(int axis, int sign = 1) {
  Index3 step;
  step[axis] = sign;
  return step;
}

Volume edge_stopping(const Volume& grey, const Vec3& spacing, double edge_slope) {
  Volume g = grey;
  for (Index i = 0; i < grey.shape.count(); ++i) {
    const Index3 at = grey.shape.voxel(i);
    const auto clamped = [&](const Index3& next) { return grey(grey.has(next) ? next : at); };
    double square = 0;
    for (int axis = 0; axis < 3; ++axis)
      square += std::pow((clamped(at + unit(axis)) - clamped(at - unit(axis))) / (2 * spacing[axis]), 2);
    g.values[i] = edge_slope == 0 ? 1 : 1 / (1 + square / (edge_slope * edge_slope));
  }
  return g;
}

/// Solves tension * div(g grad u / |grad u|) + g * pressure = 0 for one voxel, given the others.
double relaxed(const Volume& u, const Volume& g, const Index3& at, const Vec3& spacing, double push) {
  double sum = g(at) * push;
  double weights = 0;
  double highest = 0;
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2;
    const Index3 next = at + unit(axis, side % 2 == 0 ? -1 : 1);
    double square = (std::pow(u(next) - u(at), 2) + 0.2 * 0.2) / (spacing[axis] * spacing[axis]);
    for (const int other : {(axis + 1) % 3, (axis + 2) % 3}) {
      const Index3 step = unit(other);
      square +=
          std::pow((u(at + step) + u(next + step) - u(at - step) - u(next - step)) / (4 * spacing[other]), 2);
    }
    const double weight = std::sqrt(g(at) * g(next) / square) / (spacing[axis] * spacing[axis]);
    sum += weight * u(next);
    weights += weight;
    highest = std::max(highest, u(next));
  }
  return std::clamp(sum / weights, 0.0, std::clamp(4 * (highest - 0.4), 0.0, 1.0));
}

/// Gauss-Seidel sweeps until nothing moves. The finest spacing is 1.
Volume reference_field(const Volume& grey, const Vec3& spacing, const Index3& seed,
                       const ContourForces& forces, double edge_slope) {
  const Volume g = edge_stopping(grey, spacing, edge_slope);
  Volume u{grey.shape, std::vector<double>(grey.values.size())};
  for (double change = 1; change > 1e-3;) {
    change = 0;
    for (Index i = 0; i < u.shape.count(); ++i) {
      const Index3 at = u.shape.voxel(i);
      const double pressure = std::clamp((grey(at) - forces.threshold) * forces.per_grey, -1.0, 1.0);
      const double value = at == seed ? 1 : relaxed(u, g, at, spacing, pressure / forces.tension);
      change = std::max(change, std::abs(value - u.values[i]));
      u.values[i] = value;
    }
  }
  return u;
}

TEST_P(ContourReference, ComesToRestAtTheSameField) {
  for (const Geometry& geometry : {Geometry{.size = {37, 21, 1}, .spacing = {1, 1.3, 1}},
                                   Geometry{.size = {21, 13, 6}, .spacing = {1.2, 1, 2}}}) {
    const Index3 seed = geometry.size / 2;
    const Vec3 centre = seed.as<double>() * geometry.spacing;
    const Vec3 half{30, 9, geometry.dimension() == 2 ? 0.0 : 4.0};
    const Image scan = tube_scan(geometry, {{centre - half, centre + half, 3.5}}, 60);
    const ContourWindow window = open_window(context(), scan, {{}, geometry.size});
    const std::vector<float> grey = values_of<float>(context(), window.grey);
    const ContourForces forces{(Vec3{1, 1, 1} / geometry.spacing).as<float>(), 250, 2.0F / 300, 0.3F};
    for (const float edge_slope : {0.0F, 20.0F}) {
      ContourFront front(context(), scan, window, seed, edge_slope);
      for (int round = 0; front.advance(forces); ++round) ASSERT_LT(round, 200);
      const std::vector<float> field = values_of<float>(context(), front.field());
      const Volume expected = reference_field({{nullptr, geometry.size}, {grey.begin(), grey.end()}},
                                              geometry.spacing, seed, forces, edge_slope);
      double largest = 0;
      for (std::size_t i = 0; i < field.size(); ++i)
        largest = std::max(largest, std::abs(field[i] - expected.values[i]));
      EXPECT_LT(largest, 0.05) << geometry.dimension() << "D, edge slope " << edge_slope;
      EXPECT_GT(std::ranges::count(field, 1.0F), 100);
    }
  }
}

}  // namespace tubula::test::contour_reference_test
