#include "tubula/filters/values/scatter.hpp"

#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"

namespace tubula::test::scatter_test {

TUBULA_BACKEND_SUITE(CurvatureNoise, both_devices());

TEST_P(CurvatureNoise, FollowsFromWhiteNoiseHoweverTheVoxelsAreRead) {
  constexpr double kDeviation = 7;
  constexpr double kSigmaInVoxels = 3;
  std::mt19937 random(1);
  std::normal_distribution<float> noise(100, kDeviation);
  const Image image = make_image<float>({.size = {90, 80, 70}, .spacing = {0.5, 0.5, 0.5}},
                                        [&](Index, Index, Index) { return noise(random); });
  const double found = curvature_noise(context(), to_device(context(), image), kSigmaInVoxels / 2);
  // The Laplacian's squared weights add up to 42, and in smooth noise it has 5 times a derivative's variance.
  const double expected = kDeviation * std::sqrt(42.0 / 5) * kSigmaInVoxels * kSigmaInVoxels;
  EXPECT_NEAR(found, expected, 0.06 * expected);

  std::vector<float> probed;
  for (const Index offset : noise_probes(image.geometry().size))
    probed.push_back(image.data<float>()[offset]);
  EXPECT_EQ(curvature_noise(image.geometry(), kSigmaInVoxels / 2, probed), found);
}

}  // namespace tubula::test::scatter_test
