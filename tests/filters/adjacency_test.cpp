#include "tubula/filters/regions/adjacency.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "tubula/compute/grid.hpp"

namespace tubula::test::adjacency_test {

TEST(Adjacency, EqualsAComparisonOfAllPairs) {
  std::minstd_rand random(5);
  for (const Index3& size : {Index3{23, 19, 17}, Index3{90, 70, 1}, Index3{1, 1, 4000}}) {
    const Grid<const char> grid{nullptr, size};
    // Enough for several tasks, and some share a cell.
    std::vector<Index> cells(2200);
    for (Index& cell : cells) cell = static_cast<Index>(random()) % grid.count();
    std::ranges::sort(cells);
    std::vector<Index3> voxels(cells.size());
    std::ranges::transform(cells, voxels.begin(), [&](Index cell) { return grid.voxel(cell); });

    const Adjacency adjacency(Context(), size, cells);
    for (int item = 0; item < std::ssize(cells); ++item) {
      std::vector<int> expected;
      for (int other = 0; other < std::ssize(cells); ++other) {
        const Index3 step = voxels[other] - voxels[item];
        if (other != item && std::max({std::abs(step.x), std::abs(step.y), std::abs(step.z)}) <= 1)
          expected.push_back(other);
      }
      ASSERT_TRUE(std::ranges::equal(adjacency.of(item), expected)) << item;
    }
  }
}

}  // namespace tubula::test::adjacency_test
