#include <gtest/gtest.h>

#include "tubula/core/error.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::core_test {

TEST(Geometry, MapsIndicesToTheWorldAndBack) {
  const Geometry geometry{.size = {4, 5, 6},
                          .spacing = {0.5, 2, 3},
                          .origin = {10, 20, 30},
                          .direction = {Vec3{0, 1, 0}, Vec3{-1, 0, 0}, Vec3{0, 0, 1}}};
  EXPECT_EQ(geometry.index_to_world({2, 1, 1}), (Vec3{8, 21, 33}));
  EXPECT_LT(distance(geometry.world_to_index({8, 21, 33}), Vec3{2, 1, 1}), 1e-12);
}

TEST(Geometry, GridsDifferWhenTheirFarCornersDo) {
  const Geometry geometry{.size = {500, 5, 6}};
  EXPECT_TRUE(same_grid(geometry, {.size = {500, 5, 6}, .origin = {1e-4, 0, 0}}));
  EXPECT_FALSE(same_grid(geometry, {.size = {500, 5, 6}, .spacing = {1.001, 1, 1}}));
}

TEST(Image, RefusesImpossibleLayoutsAndWrongTypes) {
  EXPECT_THROW(Image({.size = {0, 1, 1}}, PixelType::uint8), Error);
  EXPECT_THROW(Image({.size = {1 << 30, 1 << 30, 1 << 30}}, PixelType::uint8), Error);
  EXPECT_THROW(Image({.size = {1, 1, 1}, .spacing = {1, 0, 1}}, PixelType::uint8), Error);
  EXPECT_THROW(Image({.size = {1, 1, 1}}, PixelType::uint8).data<float>(), Error);
}

TEST(Branch, MeasuresAnElbow) {
  const Branch elbow{.nodes = {0, 1}, .points = {{0, 0, 0}, {3, 0, 0}, {3, 4, 0}}, .radii = {1, 1, 2}};
  EXPECT_DOUBLE_EQ(elbow.length(), 7);
  EXPECT_DOUBLE_EQ(elbow.mean_diameter(), (3 * 2 + 4 * 3) / 7.0);
  EXPECT_DOUBLE_EQ(elbow.tortuosity().value_or(0), 1.4);
}

}  // namespace tubula::test::core_test
