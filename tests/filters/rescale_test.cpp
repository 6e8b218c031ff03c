#include "tubula/filters/resample/rescale.hpp"

#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"

namespace tubula::test::rescale_test {

TUBULA_BACKEND_SUITE(Rescale, every_backend());

double ramp(const Vec3& point) {
  return 2 * point.x - 3 * point.y + point.z - 5;
}

TEST_P(Rescale, KeepsARampWhereverItIsSampled) {
  const Geometry geometry{.size = {61, 40, 21}, .spacing = {0.5, 0.7, 1.5}, .origin = {3, -2, 1}};
  const Image image = to_device(context(), make_image<float>(geometry, [&](Index x, Index y, Index z) {
                                  return ramp(geometry.index_to_world(Index3{x, y, z}.as<double>()));
                                }));
  const VoxelBox box{{8, 5, 3}, {53, 35, 18}};
  for (const Vec3& spacing : {Vec3{0.3, 0.3, 0.4}, Vec3{1.5, 1.4, 4.5}, Vec3{1, 0.25, 1.5}}) {
    const Geometry grid = grid_over(geometry, box, spacing);
    const Image expected = make_image<float>(grid, [&](Index x, Index y, Index z) {
      return ramp(grid.index_to_world(Index3{x, y, z}.as<double>()));
    });
    const std::vector<float> values = values_of<float>(context(), rescale(context(), image, grid).at(0));
    const auto mask = values_of<std::uint8_t>(context(), rescale_to_mask(context(), image, grid));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float value = expected.data<float>()[i];
      ASSERT_NEAR(values[i], value, 0.02);
      ASSERT_TRUE(std::abs(value) < 0.02 || mask[i] == (value > 0 ? 1 : 0));
    }
  }
}

TEST_P(Rescale, TakesTheMeanOfEachColourOverAFootprint) {
  Image picture({.size = {120, 30, 1}}, PixelType::uint8, 4);
  // Every third column is lit, so that a sample would miss it or see nothing else.
  for (Index i = 0; i < 120 * 30 * 4; ++i)
    picture.data<std::uint8_t>()[i] = i / 4 % 3 == 0 ? 30 * (i % 4 + 1) : 0;
  const Geometry& geometry = picture.geometry();
  const std::vector<Image> colours =
      rescale(context(), picture, grid_over(geometry, {{}, geometry.size}, {6, 5, 9}));
  ASSERT_EQ(colours.size(), 3);
  EXPECT_EQ(colours[0].geometry().size, (Index3{20, 6, 1}));
  for (int colour = 0; colour < 3; ++colour) {
    for (const float value : values_of<float>(context(), colours[colour]))
      ASSERT_NEAR(value, 10 * (colour + 1), 1e-3);
  }
}

}  // namespace tubula::test::rescale_test
