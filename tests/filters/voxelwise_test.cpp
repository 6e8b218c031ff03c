#include "tubula/filters/values/voxelwise.hpp"

#include <algorithm>

#include "support/backends.hpp"
#include "support/images.hpp"

namespace tubula::test::voxelwise_test {

TUBULA_BACKEND_SUITE(Voxelwise, every_backend());

TEST_P(Voxelwise, MatchesPlainArithmetic) {
  const Geometry geometry{.size = {7, 5, 3}};
  const Image a =
      to_device(context(), make_image<float>(geometry, [](Index x, Index, Index z) { return x - z; }));
  const Image b = to_device(context(), make_image<float>(geometry, [](Index, Index y, Index) { return y; }));
  const std::vector<float> first = values_of<float>(context(), a);
  const std::vector<float> second = values_of<float>(context(), b);
  const auto expect = [&](const Image& result, float (*formula)(float, float)) {
    const std::vector<float> values = values_of<float>(context(), result);
    for (std::size_t i = 0; i < values.size(); ++i)
      EXPECT_NEAR(values[i], formula(first[i], second[i]), 1e-5);
  };
  expect(add_scaled(context(), a, b, -2), [](float x, float y) { return x - 2 * y; });
  expect(scale(context(), a, 3, -1), [](float x, float) { return 3 * x - 1; });
  expect(maximum(context(), a, b), [](float x, float y) { return std::max(x, y); });
  expect(multiply(context(), a, b), [](float x, float y) { return x * y; });
  expect(divide(context(), a, b, 0.5F), [](float x, float y) { return x / (y + 0.5F); });
  expect(clamp_values(context(), a, -1, 3), [](float x, float) { return std::clamp(x, -1.0F, 3.0F); });
  expect(between(context(), a, 0, 4), [](float x, float) { return x > 0 && x <= 4 ? 1.0F : 0.0F; });
}

}  // namespace tubula::test::voxelwise_test
