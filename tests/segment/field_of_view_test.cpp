#include "tubula/segment/fundus/field_of_view.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "support/fundus.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula::test::field_of_view_test {

const std::vector<std::pair<const char*, Fundus>> kPhotographs{
    {"whole", {}},
    {"marked", {.marked = true}},
    {"grey surround", {.surround = 40, .noise = 3, .marked = true}},
    {"cut above and below", {.height = 270, .centre = {208, 130, 0}}},
    {"cut on two sides that meet", {.centre = {140, 150, 0}}},
    {"small in its frame", {.width = 640, .centre = {400, 180, 0}, .radius = 110}}};

TEST(FieldOfView, FollowsTheRimOrTheFrame) {
  for (const auto& [name, fundus] : kPhotographs) {
    const FieldOfView field = find_field_of_view(fundus.draw());
    EXPECT_NEAR(field.diameter, 2 * fundus.radius, 0.02 * fundus.radius) << name;
    int rounded_off = 0;
    for (int ray = 0; ray < FieldOfView::kRays; ++ray) {
      const Vec3 corner = field.corner(ray).as<double>();
      const double inside =
          std::min({fundus.radius - distance(corner, fundus.centre), corner.x + 0.5, corner.y + 0.5,
                    fundus.width - 0.5 - corner.x, fundus.height - 0.5 - corner.y});
      ASSERT_TRUE(inside > -1 && inside < 10) << name << ", ray " << ray << ": " << inside;
      rounded_off += inside > 1.5 ? 1 : 0;
    }
    EXPECT_LT(rounded_off, 20) << name << ": only where the rim meets the frame";
  }
}

TEST(FieldOfView, IsTheFrameWithoutASurround) {
  const FieldOfView field = find_field_of_view(Fundus{.radius = 400}.draw());
  EXPECT_EQ(std::ranges::count(field.cut, true), FieldOfView::kRays);
}

template <class Change>
Image recoloured(const Fundus& fundus, const Change& change) {
  Image image = fundus.draw();
  for (Index i = 0; i < fundus.width * fundus.height; ++i)
    change(image.data<std::uint8_t>() + 3 * i, i % fundus.width, i / fundus.width);
  return image;
}

TEST(FieldOfView, OnlyAWarmSmoothDiscIsAFundus) {
  const Context context;
  for (const auto& [name, fundus] : kPhotographs) EXPECT_TRUE(is_fundus(context, fundus.draw())) << name;

  const auto blue = [](std::uint8_t* pixel, Index, Index) { std::swap(pixel[0], pixel[2]); };
  const auto grey = [](std::uint8_t* pixel, Index, Index) { pixel[1] = pixel[2] = pixel[0]; };
  const auto square = [](std::uint8_t* pixel, Index x, Index y) {
    if (std::max(std::abs(x - 208), std::abs(y - 201)) > 130) std::fill_n(pixel, 3, 0);
  };
  EXPECT_FALSE(is_fundus(context, recoloured({}, blue)));
  EXPECT_FALSE(is_fundus(context, recoloured({}, grey)));
  EXPECT_FALSE(is_fundus(context, recoloured({}, square)));
  EXPECT_FALSE(is_fundus(context, Fundus{.radius = 400}.draw()));
  EXPECT_FALSE(is_fundus(context, Image({.size = {200, 200, 1}}, PixelType::uint8, 3)));
  EXPECT_FALSE(is_fundus(context, Image({.size = {200, 200, 2}}, PixelType::uint8, 3)));
}

}  // namespace tubula::test::field_of_view_test
