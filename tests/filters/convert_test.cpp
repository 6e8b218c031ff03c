#include "tubula/filters/values/convert.hpp"

#include <cmath>
#include <limits>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/core/pixel_dispatch.hpp"

namespace tubula::test::convert_test {

TUBULA_BACKEND_SUITE(Convert, every_backend());

TEST_P(Convert, KeepsTheValuesOfEveryPixelType) {
  const Geometry geometry{.size = {37, 3, 2}};
  for (int type = 0; type <= static_cast<int>(PixelType::float64); ++type) {
    visit_pixel_type(static_cast<PixelType>(type), [&](auto pixel) {
      using T = decltype(pixel);
      const auto value = [](Index x, Index y, Index) {
        return static_cast<T>(x * 6 * y - (std::is_signed_v<T> ? 30 : 0));
      };
      const Image image = make_image<T>(geometry, value);
      const Image negated = make_image<float>(
          geometry, [&](Index x, Index y, Index z) { return -static_cast<double>(value(x, y, z)); });
      const Image set =
          make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) { return value(x, y, z) != 0; });
      EXPECT_EQ(values_of<float>(context(), to_float(context(), image, true)),
                values_of<float>(context(), negated));
      EXPECT_EQ(values_of<std::uint8_t>(context(), to_mask(context(), image)),
                values_of<std::uint8_t>(context(), set));
    });
  }
}

TEST_P(Convert, ZeroesValuesThatAreNotFinite) {
  const Image image = make_image<float>({.size = {35, 1, 1}}, [](Index x, Index, Index) {
    return x % 2 == 0 ? std::nanf("") : -std::numeric_limits<float>::infinity();
  });
  EXPECT_EQ(values_of<float>(context(), to_float(context(), image)), std::vector<float>(35, 0));
}

TEST_P(Convert, TakesLuminanceAndIgnoresAlpha) {
  Image image({.size = {1, 1, 1}}, PixelType::uint8, 4);
  image.data<std::uint8_t>()[1] = 100;
  image.data<std::uint8_t>()[3] = 255;
  EXPECT_NEAR(values_of<float>(context(), to_float(context(), image))[0], 58.7, 1e-4);
}

}  // namespace tubula::test::convert_test
