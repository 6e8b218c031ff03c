#include "tubula/filters/smooth/gaussian.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/smoothing.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::gaussian_test {

Image random_image(const Geometry& geometry) {
  std::mt19937 random(1);
  return make_image<float>(geometry,
                           [&](Index, Index, Index) { return static_cast<double>(random() % 1000) / 1000; });
}

TUBULA_BACKEND_SUITE(Gaussian, every_backend());

TEST_P(Gaussian, MatchesTheReferenceAtAnySizeAndWidth) {
  const std::vector<std::pair<Index3, Vec3>> cases{
      {{1, 1, 1}, {1, 1, 1}},         {{2, 3, 2}, {1, 2, 3}},           {{37, 11, 9}, {0.2, 0.4, 1}},
      {{132, 70, 1}, {0.7, 1.5, 9}},  {{261, 5, 3}, {1.3, 0, 0}},       {{5, 3, 90}, {0, 0, 5}},
      {{20, 6, 75}, {0.5, 1, 2}},     {{19, 80, 21}, {2, 2.7, 7.5}},    {{45, 31, 23}, {3, 6, 11}},
      {{7, 5, 4}, {20, 30, 40}},      {{9, 4, 3}, {0, 0, 0}},           {{530, 2, 1}, {10, 0, 0}},
      {{136, 67, 13}, {0.5, 1, 2}},   {{129, 33, 27}, {0.9, 1.7, 3.4}}, {{68, 70, 30}, {1.1, 2.2, 4.4}},
      {{131, 40, 24}, {1.8, 3.7, 5}}, {{140, 50, 5}, {2.9, 5, 1}},      {{66, 35, 9}, {0.2, 0.5, 1}},
      {{72, 9, 40}, {0.6, 1.2, 2.4}}, {{65, 34, 18}, {1.2, 2.5, 3.4}},  {{8, 8, 14}, {0.8, 1.7, 2.4}}};
  for (const auto& [size, sigma] : cases) {
    const Image image = random_image({.size = size, .spacing = {0.5, 1, 2}});
    for (const Border border : {Border::repeat, Border::slope}) {
      const Image result = border == Border::repeat ? gaussian(context(), image, sigma)
                                                    : Smoother(border)(context(), image, sigma);
      EXPECT_THAT(values_of<float>(context(), result),
                  testing::Pointwise(testing::FloatNear(3e-6F), reference_gaussian(image, sigma, border)))
          << size.x << "x" << size.y << "x" << size.z;
    }
  }
}

TEST_P(Gaussian, HasTheAskedVarianceAlsoBelowOneVoxel) {
  const Image impulse =
      make_image<float>({.size = {41, 1, 1}}, [](Index x, Index, Index) { return x == 20; });
  for (const double sigma : {0.05, 0.3, 0.5, 0.8, 1.0, 3.0}) {
    const std::vector<float> kernel =
        values_of<float>(context(), gaussian(context(), impulse, {sigma, 0, 0}));
    double variance = 0;
    for (int x = 0; x < 41; ++x) variance += double{kernel[x]} * (x - 20) * (x - 20);
    EXPECT_NEAR(variance / (sigma * sigma), 1, 1e-4) << sigma;
  }
}

TEST_P(Gaussian, TendsToTheMeanOfTheEndsForAHugeSigma) {
  const Image image = make_image<float>({.size = {4, 1, 1}}, [](Index x, Index, Index) { return x * x; });
  EXPECT_THAT(values_of<float>(context(), gaussian(context(), image, {1e30, 0, 0})),
              testing::Each(testing::FloatNear(4.5F, 0.03F)));
}

TEST_P(Gaussian, NeedsNoMoreThanOneSpareVolume) {
  const Image image = to_device(context(), random_image({.size = {64, 64, 64}}));
  const std::size_t before = context().peak_memory();
  const Context one_thread({.device = context().device(), .threads = 1});
  const std::vector<float> expected = values_of<float>(context(), gaussian(context(), image, {1, 1, 1}));
  EXPECT_LE(context().peak_memory() - before, 2 * image.byte_count());
  EXPECT_EQ(values_of<float>(one_thread, gaussian(one_thread, image, {1, 1, 1})), expected);
}

TEST(GaussianOfALargeImage, IsThatOfASmallOne) {
  // From 2^24 voxels on, the result is streamed past the caches. These slices leave its rows unaligned.
  const Context context;
  const auto along_z = [&](Index depth) {
    const Image image = make_image<float>(
        {.size = {203, 211, depth}}, [](Index x, Index y, Index z) { return (7 * x + 3 * y + z * z) % 31; });
    return gaussian(context, image, {0.4, 0.4, 0.4});
  };
  constexpr Index kSharedValues = Index{203} * 211 * 5;
  const Image large = along_z(400);
  EXPECT_TRUE(std::equal(large.data<float>(), large.data<float>() + kSharedValues, along_z(9).data<float>()));
}

TEST_P(Gaussian, RejectsANegativeSigma) {
  EXPECT_THROW(gaussian(context(), random_image({.size = {3, 3, 3}}), {1, -1, 1}), Error);
}

}  // namespace tubula::test::gaussian_test
