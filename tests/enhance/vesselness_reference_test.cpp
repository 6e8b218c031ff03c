// The library against the published formulas in plain double precision: no cascade of scales, Jacobi
// rotations for the eigenvalues, and those ordered by size.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/hessian.hpp"
#include "support/images.hpp"
#include "tubula/enhance/vesselness.hpp"

namespace tubula::test::vesselness_reference_test {

double bell(double value, double width) {
  return std::exp(-value * value / (2 * width * width));
}

double frangi(const Spectrum& l, bool volume, double gamma) {
  const double structure = 1 - bell(std::hypot(l[0], l[1], l[2]), gamma);
  if (!volume) return l[2] < 0 ? bell(l[1] / l[2], 0.5) * structure : 0;
  if (l[1] >= 0 || l[2] >= 0) return 0;
  return (1 - bell(l[1] / l[2], 0.5)) * bell(l[0] / std::sqrt(l[1] * l[2]), 0.5) * structure;
}

double sato(Spectrum l, bool volume) {
  if (!volume) l[0] = std::min(l[1], l[2]);
  std::ranges::sort(l);
  return l[1] < 0 ? -l[1] * bell(l[2] / l[1], l[2] < 0 ? 0.5 : 2) : 0;
}

double jerman(const Spectrum& l, bool volume, double largest) {
  const double second = volume ? -l[1] : -l[2];
  if (second <= 0 || l[2] >= 0) return 0;
  const double third = std::max(-l[2], 0.75 * largest);
  return second >= third / 2 ? 1 : second * second * (third - second) * std::pow(3 / (second + third), 3);
}

struct Case {
  Image image;
  std::vector<double> sigmas;
  double gamma = 0;
  std::array<std::vector<double>, 3> responses;  ///< By method.
};

/// An oblique tube in noise.
Case make_case(const Geometry& geometry, const std::vector<double>& sigmas) {
  std::mt19937 random(2);
  std::normal_distribution<double> noise(0, 15);
  Case made{.sigmas = sigmas};
  made.image = make_image<float>(geometry, [&](Index x, Index y, Index z) {
    const Vec3 offset = (Index3{x, y, z} - geometry.size / Index{2}).as<double>() * geometry.spacing;
    const Vec3 across = cross(offset, {0.8, 0.48, geometry.dimension() == 3 ? 0.36 : 0});
    return 100 * std::exp(-dot(across, across) / 6) + noise(random);
  });
  std::vector<std::vector<Spectrum>> scales;
  for (const double sigma : sigmas) {
    scales.emplace_back();
    for (const Eigensystem& system : eigensystems_at(made.image, sigma))
      scales.back().push_back(system.values);
    for (const Spectrum& l : scales.back())
      made.gamma = std::max(made.gamma, std::hypot(l[0], l[1], l[2]) / 2);
  }
  const bool volume = geometry.dimension() == 3;
  made.responses.fill(std::vector<double>(geometry.voxel_count()));
  for (const std::vector<Spectrum>& spectra : scales) {
    double largest = 0;
    for (const Spectrum& l : spectra) largest = std::max(largest, -l[2]);
    for (std::size_t i = 0; i < spectra.size(); ++i) {
      const Spectrum& l = spectra[i];
      const std::array found{frangi(l, volume, made.gamma), sato(l, volume), jerman(l, volume, largest)};
      for (int k = 0; k < 3; ++k) made.responses[k][i] = std::max(made.responses[k][i], found[k]);
    }
  }
  return made;
}

const std::vector<Case>& cases() {
  static const std::vector<Case> all{
      make_case({.size = {37, 21, 19}}, {1.1, 1.33, 1.6, 2.3, 4}),
      make_case({.size = {33, 18, 11}, .spacing = {0.4, 0.5, 1.2}}, {0.2, 0.6, 1.5, 2.5}),
      make_case({.size = {131, 45, 1}, .spacing = {1, 0.7, 9}}, {0.5, 1, 2, 7}),
      make_case({.size = {5, 3, 135}}, {1, 3}),
      make_case({.size = {17, 9, 3}}, {1, 2}),
  };
  return all;
}

TUBULA_BACKEND_SUITE(VesselnessReference, every_backend());

TEST_P(VesselnessReference, AgreesForEveryMethod) {
  for (const Case& given : cases()) {
    for (int k = 0; k < 3; ++k) {
      SCOPED_TRACE(testing::Message() << "width " << given.image.geometry().size.x << ", method " << k);
      const auto method = static_cast<VesselnessMethod>(k);
      const Vesselness result =
          vesselness(context(), given.image, {.sigmas = given.sigmas, .method = method});
      if (method == VesselnessMethod::frangi) {
        EXPECT_NEAR(result.gamma.value_or(0) / given.gamma, 1, 1e-3);
      }
      const std::vector<float> found = values_of<float>(context(), result.response);
      const std::vector<double>& expected = given.responses[k];
      const double peak = std::ranges::max(expected);
      ASSERT_GT(peak, 0.05);
      const double tolerance = (method == VesselnessMethod::jerman ? 5e-3 : 2e-3) * peak;
      // Frangi's and Jerman's formulas jump where two eigenvalues of opposite sign have the same size.
      std::size_t jumps = 0;
      for (std::size_t i = 0; i < found.size(); ++i)
        jumps += std::abs(found[i] - expected[i]) < tolerance ? 0 : 1;
      EXPECT_LE(jumps, method == VesselnessMethod::sato ? 0 : found.size() / 1000);
    }
  }
}

}  // namespace tubula::test::vesselness_reference_test
