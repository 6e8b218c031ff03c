#include "tubula/filters/binary/voxel_list.hpp"

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"

namespace tubula::test::voxel_list_test {

TUBULA_BACKEND_SUITE(VoxelList, every_backend());

TEST_P(VoxelList, ListsSetVoxelsInOrderAndGathersTheirValues) {
  for (const Index3& size : {Index3{1, 1, 1}, Index3{64, 5, 3}, Index3{1100, 7, 1}, Index3{5, 200, 110}}) {
    for (const double chance : {0.0, 0.02, 1.0}) {
      const Image mask = random_mask({.size = size}, chance, 1);
      std::vector<Index> offsets;
      std::vector<float> values;
      Index offset = 0;
      const Image image = make_image<float>(mask.geometry(), [&](Index x, Index y, Index z) {
        const auto value = static_cast<float>(x - 3 * y + 1000 * z);
        if (mask.data<std::uint8_t>()[offset] != 0) {
          offsets.push_back(offset);
          values.push_back(value);
        }
        ++offset;
        return value;
      });
      const Buffer<Index> list = list_set_voxels(context(), mask);
      EXPECT_EQ(list.to_vector(context()), offsets);
      EXPECT_EQ(gather(context(), image, list), values);
    }
  }
}

}  // namespace tubula::test::voxel_list_test
