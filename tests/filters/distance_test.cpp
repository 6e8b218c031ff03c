#include "tubula/filters/distance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/regions/listed_distances.hpp"

namespace tubula::test::distance_test {

void expect_brute_force_distances(const Context& context, const Image& mask) {
  const Grid<const std::uint8_t> grid = read_grid<std::uint8_t>(mask);
  const auto place = [&](Index offset) { return grid.voxel(offset).as<double>() * mask.geometry().spacing; };
  std::vector<Vec3> unset;
  for (Index offset = 0; offset < grid.count(); ++offset) {
    if (grid.data[offset] == 0) unset.push_back(place(offset));
  }
  ASSERT_FALSE(unset.empty());
  const std::vector<float> distances = values_of<float>(context, distance_transform(context, mask));
  for (Index offset = 0; offset < grid.count(); ++offset) {
    const Vec3 here = place(offset);
    double nearest = std::numeric_limits<double>::infinity();
    for (const Vec3& other : unset) nearest = std::min(nearest, dot(here - other, here - other));
    ASSERT_NEAR(distances[offset], std::sqrt(nearest), 3e-7 * std::sqrt(nearest)) << "at offset " << offset;
  }
}

TUBULA_BACKEND_SUITE(Distance, both_devices());

TEST_P(Distance, MatchesBruteForce) {
  unsigned seed = 0;
  for (const Index3& size :
       {Index3{64, 7, 6}, Index3{9, 16, 33}, Index3{70, 49, 1}, Index3{1, 40, 35}, Index3{330, 1, 5}}) {
    for (const Vec3& spacing : {Vec3{1, 1, 1}, Vec3{0.39, 0.47, 0.6}, Vec3{5, 0.1, 1.3}}) {
      for (const double chance : {0.3, 0.9, 0.995}) {
        SCOPED_TRACE(++seed);
        expect_brute_force_distances(context(),
                                     random_mask({.size = size, .spacing = spacing}, chance, seed));
      }
    }
  }
}

TEST_P(Distance, ReachesAcrossASolidWithOneHole) {
  const Geometry geometry{.size = {256, 50, 20}, .spacing = {0.5, 0.7, 2}};
  for (const Index3& hole : {Index3{0, 0, 0}, Index3{127, 49, 7}, Index3{255, 20, 19}}) {
    expect_brute_force_distances(context(),
                                 make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
                                   return Index3{x, y, z} != hole;
                                 }));
  }
}

TEST_P(Distance, IsInfiniteWithoutAnUnsetVoxel) {
  const Image mask = make_image<float>({.size = {64, 3, 2}}, [](Index, Index, Index) { return -0.5; });
  EXPECT_EQ(values_of<float>(context(), distance_transform(context(), mask)),
            std::vector<float>(384, std::numeric_limits<float>::infinity()));
}

TEST_P(Distance, ListedAtSetVoxelsIsThatOfTheImage) {
  unsigned seed = 0;
  for (const Index3& size : {Index3{130, 21, 16}, Index3{64, 90, 1}}) {
    // A GPU treats a sparse mask in another way.
    for (const double chance : {0.0, 0.04, 0.97}) {
      const Image mask = random_mask({.size = size, .spacing = {1.3, 0.47, 0.6}}, chance, ++seed);
      const Buffer<Index> set = list_set_voxels(context(), mask);
      EXPECT_EQ(distances_at(context(), mask, set),
                gather(context(), distance_transform(context(), mask), set));
    }
  }
}

TEST_P(Distance, EqualsOneCpuThreadToTheBitInEightBytesAVoxel) {
  const Image mask = random_mask({.size = {100, 90, 50}, .spacing = {0.39, 0.41, 0.6}}, 0.998, 1);
  const Context serial({.threads = 1});
  EXPECT_EQ(values_of<float>(context(), distance_transform(context(), mask)),
            values_of<float>(serial, distance_transform(serial, mask)));
  EXPECT_LE(context().peak_memory(), 8 * mask.byte_count());
}

}  // namespace tubula::test::distance_test
