#include "tubula/filters/resample/box.hpp"

#include "support/backends.hpp"
#include "support/drawn_scans.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"

namespace tubula::test::box_test {

TUBULA_BACKEND_SUITE(Padding, both_devices());

TEST_P(Padding, IsCutAwayLayerByLayer) {
  for (const Index depth : {1, 11}) {
    const Image scan = tube_scan({.size = {23, 17, depth}}, {}, 5);
    const Index slices = depth == 1 ? 0 : 2;
    const Image padded = to_device(context(), framed(framed(scan, {3, 0, slices}, 0), {1, 4, 0}, -7));
    const VoxelBox box = box_without_padding(context(), padded);
    EXPECT_EQ(box.begin, (Index3{4, 4, slices}));
    const Image inner = cut_out(context(), padded, box, 0);
    EXPECT_TRUE(same_grid(inner.geometry(), scan.geometry()));
    EXPECT_EQ(values_of<float>(context(), inner), values_of<float>(context(), scan));
  }
}

TEST_P(Padding, IsNotTheEvenBackgroundOfADrawing) {
  const Geometry grid{.size = {30, 30, 30}};
  for (const Tubes& tubes :
       {Tubes{}, Tubes{{{15, 15, -9}, {15, 15, 40}, 4}}, Tubes{{{8, 8, 8}, {20, 22, 19}, 3}}})
    EXPECT_EQ(box_without_padding(context(), to_device(context(), tube_scan(grid, tubes, 0))).size(),
              grid.size);
}

}  // namespace tubula::test::box_test
