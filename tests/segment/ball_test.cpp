#include "tubula/segment/organs/ball.hpp"

#include <gtest/gtest.h>

#include <random>

#include "tubula/filters/distance.hpp"

namespace tubula::test::ball_test {
namespace {

TEST(DilationByABall, SetsWhatADistanceMapPutsWithinTheRadius) {
  const Context host;
  std::mt19937 random(3);
  // Rows that end within a word and with one, a ball that is deeper than the grid, and a rounded spacing.
  const double rounded = 3.125 * static_cast<double>(0.8F);
  for (const Geometry& geometry : {Geometry{.size = {141, 23, 19}, .spacing = {2.5, 2.1, 2.9}},
                                   Geometry{.size = {128, 17, 3}, .spacing = {2.5, 2.5, 2.5}},
                                   Geometry{.size = {5, 30, 30}, .spacing = {rounded, rounded, 2.5}}}) {
    Image gaps(geometry, PixelType::uint8);
    std::generate_n(gaps.data<std::uint8_t>(), geometry.voxel_count(), [&] { return random() % 1500 != 0; });
    const Image distances = distance_transform(host, gaps);
    for (const double radius : {1.0, 2.5, 5.0, 7.4, 7.5, 16.3}) {
      const BitMask grown = organs::dilated_by_ball(host, pack_bits(host, gaps, BitsFor::unset_voxels),
                                                    geometry.spacing, radius);
      const Image found = unpack_bits(host, grown, geometry);
      Index wrong = 0;
      Index set = 0;
      for (Index at = 0; at < geometry.voxel_count(); ++at) {
        set += found.data<std::uint8_t>()[at];
        wrong += (found.data<std::uint8_t>()[at] != 0) != (distances.data<float>()[at] <= radius) ? 1 : 0;
      }
      EXPECT_GT(set, 0);
      EXPECT_EQ(wrong, 0) << geometry.size.x << " wide, radius " << radius;
    }
  }
}

}  // namespace
}  // namespace tubula::test::ball_test
