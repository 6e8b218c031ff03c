#include "tubula/compute/slabs.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/segment/tubes/ridge_points.hpp"

namespace tubula::slabs_test {

constexpr Index3 kLarge{401, 400, 211};

/// Noise, and bright lines that run obliquely through all slices.
Image noisy_lines(const Vec3& spacing) {
  Image image({.size = kLarge, .spacing = spacing}, PixelType::float32);
  const Grid<float> grid = write_grid<float>(image);
  std::minstd_rand random(static_cast<unsigned>(kLarge.z));
  std::generate_n(grid.data, grid.count(), [&] { return static_cast<float>(random() % 32); });
  for (Index z = 0; z < kLarge.z; ++z) {
    for (Index line = 0; line < 8; ++line) grid(40 * line + z / 3, 50 * line, z) += 900;
  }
  return image;
}

TEST(Slabs, SmoothingOverAVolumeGivesWhatSmoothingBesideItDoes) {
  const Context context;
  const Image image = noisy_lines({0.7, 0.7, 0.6});
  ASSERT_GT(slabs_of(context, image.geometry()).size(), 2);
  const Vec3 sigma{0.5, 0.8, 1.1};
  const Image expected = gaussian(context, image, sigma);
  const Image found = gaussian_pass_over(context, image, sigma, {});
  EXPECT_EQ(found.bytes(), image.bytes());
  EXPECT_EQ(std::memcmp(found.bytes(), expected.bytes(), found.byte_count()), 0);
}

TEST(Slabs, TheRidgeSearchFindsWhatItDoesInTheWholeVolume) {
  // Only the first of these halves the slices.
  for (const Vec3& spacing : {Vec3{0.7, 0.7, 0.7}, Vec3{0.7, 0.7, 1.25}}) {
    const Context context;
    const Context whole = overflow_context(context);
    const SectionImage image = prepare_sections(context, noisy_lines(spacing));
    ASSERT_EQ(slabs_of(whole, image.floats.geometry()).size(), 1);
    const std::vector<double> sigmas{0.7, 1, 1.4, 2};
    const std::vector<RidgePoints> expected = find_ridge_points(whole, image, sigmas, {});
    const std::vector<RidgePoints> found = find_ridge_points(context, image, sigmas, {});
    ASSERT_EQ(found.size(), sigmas.size());
    for (std::size_t scale = 0; scale < sigmas.size(); ++scale) {
      EXPECT_EQ(found[scale].noise, expected[scale].noise);
      EXPECT_GT(found[scale].cuts.size(), 300);
      EXPECT_TRUE(std::ranges::equal(found[scale].cuts, expected[scale].cuts, {}, &Cut::centre, &Cut::centre))
          << scale;
    }
  }
}

}  // namespace tubula::slabs_test
