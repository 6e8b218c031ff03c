#include "tubula/filters/resample/box.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "support/images.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::crop_test {

TEST(Crop, KeepsValuesChannelsAndWorldPositions) {
  Image image({{4, 3, 2}, {0.5, 2, 3}, {10, 20, 30}, {Vec3{0, 1, 0}, Vec3{-1, 0, 0}, Vec3{0, 0, 1}}},
              PixelType::int16, 2);
  std::iota(image.data<std::int16_t>(), image.data<std::int16_t>() + 48, 0);
  const Image part = crop(image, {2, 1, 1}, {3, 3, 2});
  EXPECT_EQ(part.geometry().size, (Index3{1, 2, 1}));
  EXPECT_EQ(part.geometry().origin, (Vec3{8, 21, 33}));
  EXPECT_THAT(values_of<std::int16_t>(Context(), part), testing::ElementsAre(36, 37, 44, 45));
}

TEST(Crop, RefusesABoxThatIsEmptyOrSticksOut) {
  const Image image({{4, 3, 2}}, PixelType::uint8);
  EXPECT_THROW(crop(image, {-1, 0, 0}, {4, 3, 2}), Error);
  EXPECT_THROW(crop(image, {0, 0, 0}, {4, 3, 3}), Error);
  EXPECT_THROW(crop(image, {0, 2, 0}, {4, 2, 2}), Error);
}

}  // namespace tubula::test::crop_test
