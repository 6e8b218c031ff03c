#include "tubula/filters/resample/regrid.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"

namespace tubula::test::oversampling_test {

/// Waves of every frequency up to `band` times the Nyquist frequency of each axis.
Image waves(const Vec3& band) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> angle(-std::numbers::pi, std::numbers::pi);
  std::vector<Vec3> frequencies(150);
  for (Vec3& frequency : frequencies) frequency = band * Vec3{angle(random), angle(random), angle(random)};
  return make_image<float>({.size = {32, 32, 32}}, [&](Index x, Index y, Index z) {
    double sum = 0;
    for (const Vec3& frequency : frequencies)
      sum += std::cos(dot(frequency, Index3{x + 50, y + 90, z + 70}.as<double>()));
    return sum;
  });
}

TUBULA_BACKEND_SUITE(Oversampling, both_devices());

TEST_P(Oversampling, IsTheEmptyPartOfTheSpectrumAlongEveryAxis) {
  const auto of = [&](const Vec3& band) {
    return oversampling(context(), to_device(context(), waves(band)));
  };
  EXPECT_EQ(of({1, 1, 1}), 1);
  EXPECT_EQ(of({0.5, 0.5, 1}), 1);
  EXPECT_NEAR(of({0.6, 0.6, 0.6}), 1.5, 0.1);
}

}  // namespace tubula::test::oversampling_test
