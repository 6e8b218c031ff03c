#include "tubula/filters/binary/holes.hpp"

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula::test::holes_test {

TUBULA_BACKEND_SUITE(Holes, both_devices());

TEST_P(Holes, PinholesCloseAndASlitStaysOpen) {
  const Geometry geometry{.size = {150, 30, 20}};
  Image pierced(geometry, PixelType::uint8);
  std::vector<std::uint8_t> expected(geometry.voxel_count());
  const auto grid = write_grid<std::uint8_t>(pierced);
  for (Index offset = 0; offset < grid.count(); ++offset) {
    const Index3 at = grid.voxel(offset);
    expected[offset] = at.y != 15 ? 1 : 0;
    grid.data[offset] = at.x % 3 == 1 && at.x < 149 && at.y == 7 && at.z % 4 == 2 ? 0 : expected[offset];
  }
  EXPECT_EQ(values_of<std::uint8_t>(context(), fill_holes(context(), pierced)), expected);
}

TEST_P(Holes, APorousMaskFillsAsOnOneThread) {
  const Context serial({.threads = 1});
  for (const Index3& size : {Index3{131, 40, 21}, Index3{200, 90, 1}}) {
    const Image mask = random_mask({.size = size}, 0.6, 1);
    const auto expected = values_of<std::uint8_t>(serial, fill_holes(serial, mask));
    EXPECT_NE(expected, values_of<std::uint8_t>(serial, mask));
    EXPECT_EQ(values_of<std::uint8_t>(context(), fill_holes(context(), mask)), expected);
  }
}

}  // namespace tubula::test::holes_test
