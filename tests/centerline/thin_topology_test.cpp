#include "tubula/centerline/thin/topology.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/centerline/thin.hpp"
#include "tubula/compute/grid.hpp"

namespace tubula::test::thin_topology_test {

/// Bertrand and Malandain's definition: the set neighbours form one piece, and so do the unset ones among the
/// nearest 18, counting only pieces that touch a face of the centre.
bool is_simple_by_definition(Neighbours set) {
  const Geometry cube{.size = {3, 3, 3}};
  const auto is_set = [&](Index x, Index y, Index z) { return (set >> (x + 3 * y + 9 * z) & 1) != 0; };
  if (std::ranges::max(flood_labels(make_image<std::uint8_t>(cube, is_set), Connectivity::full)) != 1)
    return false;
  const Image unset = make_image<std::uint8_t>(cube, [&](Index x, Index y, Index z) {
    const Index3 step{x - 1, y - 1, z - 1};
    return !is_set(x, y, z) && (dot(step, step) == 1 || dot(step, step) == 2);
  });
  const std::vector<std::uint32_t> labels = flood_labels(unset, Connectivity::faces);
  std::set<std::uint32_t> pieces{labels[4], labels[10], labels[12], labels[14], labels[16], labels[22]};
  pieces.erase(0);
  return pieces.size() == 1;
}

void expect_thin_subset(const Image& skeleton, const Image& mask) {
  const Grid<const std::uint8_t> grid = read_grid<std::uint8_t>(skeleton);
  const std::vector<Index3> steps = neighbour_steps(Connectivity::full);
  for (Index offset = 0; offset < grid.count(); ++offset) {
    if (grid.data[offset] == 0) continue;
    ASSERT_EQ(grid.data[offset], 1);
    ASSERT_NE(mask.data<std::uint8_t>()[offset], 0);
    Neighbours set = 0;
    for (const Index3& step : steps) {
      const auto [x, y, z] = grid.voxel(offset) + step;
      if (grid.contains(x, y, z) && grid(x, y, z) != 0) set |= 1U << (kCentreBit + dot(step, {1, 3, 9}));
    }
    ASSERT_TRUE(count_bits(set) == 1 || !is_simple(set)) << "at offset " << offset;
  }
}

TEST(SimplePoint, MatchesTheDefinition) {
  for (Neighbours flat = 0; flat < 512; ++flat) {
    const Neighbours set = flat << 9 & ~(1U << kCentreBit);
    ASSERT_EQ(is_simple(set), is_simple_by_definition(set)) << set;
  }
  std::mt19937 random(1);
  for (int trial = 0; trial < 40000; ++trial) {
    std::bernoulli_distribution is_set((trial % 20 + 1) / 20.0);
    Neighbours set = 0;
    for (int bit = 0; bit < 27; ++bit) set |= bit != kCentreBit && is_set(random) ? 1U << bit : 0;
    ASSERT_EQ(is_simple(set), is_simple_by_definition(set)) << set;
  }
}

TUBULA_BACKEND_SUITE(ThinTopology, every_backend());

TEST_P(ThinTopology, KeepsPiecesLoopsAndCavitiesAndLeavesNothingToDelete) {
  unsigned seed = 0;
  for (const Index3& size :
       {Index3{64, 9, 8}, Index3{131, 7, 6}, Index3{70, 41, 1}, Index3{1, 20, 21}, Index3{1, 1, 1}}) {
    for (const double chance : {0.0, 0.15, 0.4, 0.7, 0.9, 0.995}) {
      SCOPED_TRACE(++seed);
      const Image mask =
          random_mask({.size = size, .spacing = {0.5, 0.7, seed % 2 == 0 ? 0.5 : 3}}, chance, seed);
      const Image skeleton = to_host(context(), thin(context(), mask));
      EXPECT_EQ(betti_numbers(skeleton), betti_numbers(mask));
      expect_thin_subset(skeleton, mask);
    }
  }
}

}  // namespace tubula::test::thin_topology_test
