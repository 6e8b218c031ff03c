#include "tubula/filters/smooth/pyramid.hpp"

#include <algorithm>

#include "support/backends.hpp"
#include "support/images.hpp"

namespace tubula::test::downsample_test {

TUBULA_BACKEND_SUITE(Downsample, every_backend());

TEST_P(Downsample, AveragesPairsAndKeepsThemInPlace) {
  const Geometry geometry{.size = {71, 4, 3},
                          .spacing = {0.5, 1, 2},
                          .origin = {10, 20, 30},
                          .direction = {Vec3{0, 1, 0}, Vec3{-1, 0, 0}, Vec3{0, 0, 1}}};
  const auto value = [](Index x, Index y, Index z) {
    return std::min<Index>(x, 70) * (x % 3 == 0 ? 3 : 1) + 100 * y * y + 1000 * std::min<Index>(z, 2);
  };
  for (int axes = 0; axes < 8; ++axes) {
    const Index3 extra{axes & 1, (axes >> 1) & 1, axes >> 2};
    const Image result =
        downsample(context(), make_image<float>(geometry, value), {extra.x == 1, extra.y == 1, extra.z == 1});
    const Index3 size{extra.x == 1 ? 36 : 71, extra.y == 1 ? 2 : 4, extra.z == 1 ? 2 : 3};
    const Image expected = make_image<float>({.size = size}, [&](Index x, Index y, Index z) {
      Index sum = 0;
      for (Index k = 0; k < 8; ++k)
        sum += value((x << extra.x) + (k & extra.x), (y << extra.y) + ((k >> 1) & extra.y),
                     (z << extra.z) + ((k >> 2) & extra.z));
      return static_cast<double>(sum) / 8;
    });
    EXPECT_EQ(values_of<float>(context(), result), values_of<float>(context(), expected));
    EXPECT_EQ(result.geometry().index_to_world({1, 1, 1}),
              geometry.index_to_world(Vec3{1, 1, 1} + extra.as<double>() * 1.5));
  }
}

TEST_P(Downsample, LeavesTheThicknessOfAPicture) {
  const Image result =
      downsample(context(), Image({.size = {4, 4, 1}}, PixelType::float32), {true, true, true});
  EXPECT_EQ(result.geometry().spacing, (Vec3{2, 2, 1}));
  EXPECT_EQ(result.geometry().origin, (Vec3{0.5, 0.5, 0}));
}

}  // namespace tubula::test::downsample_test
