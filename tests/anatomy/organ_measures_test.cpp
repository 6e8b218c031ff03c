#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "support/curves.hpp"
#include "support/images.hpp"
#include "tubula/anatomy/liver/liver.hpp"
#include "tubula/anatomy/lung/lung.hpp"

namespace tubula::test::organ_measures_test {

constexpr Geometry kOrganGrid{.size = {80, 60, 20}, .spacing = {1, 1, 2}};

TEST(LiverTerritories, AreWhatLiesNearestToEachPortalBranch) {
  // Six parallel branches from below share the box in equal slabs. A hepatic vein takes nothing.
  const Image liver = make_image<std::uint8_t>(kOrganGrid, [](Index x, Index, Index) { return x < 72; });
  Graph graph{.dimension = 3, .units = Units::mm, .roots = {{35.5, -90, 19}}};
  add_branch(graph, line(graph.roots[0], {35.5, -60, 19}), even(5));
  for (int slab = 0; slab < 6; ++slab) {
    const Curve fan = line({35.5, -60, 19}, {12 * slab + 5.5, -30, 19});
    const Curve run = line({12 * slab + 5.5, -30, 19}, {12 * slab + 5.5, 60, 19});
    add_branch(
        graph, [&](double share) { return share < 0.3 ? fan(share / 0.3) : run((share - 0.3) / 0.7); },
        even(2));
  }
  for (Branch& branch : graph.branches) branch.name = kPortalName;
  add_branch(graph, line({0, 30, 5}, {70, 30, 5}), even(3));
  Measures measures = measure_graph(Context(), graph);
  const Image territories = find_territories(Context(), graph, liver, measures);

  constexpr double kWhole = 72 * 60 * 40;
  EXPECT_EQ(measures.liver_volume, kWhole);
  EXPECT_EQ(measures.branches[0].supplied_volume, kWhole);
  EXPECT_FALSE(measures.branches[7].supplied_volume);
  ASSERT_EQ(measures.territories.size(), 6U);
  const auto* numbers = territories.data<std::uint8_t>();
  for (std::size_t place = 0; place < 6; ++place) {
    const auto [branch, volume] = measures.territories[place];
    EXPECT_NEAR(volume, kWhole / 6, kWhole / 600);
    EXPECT_EQ(measures.branches[branch].supplied_volume, volume);
    EXPECT_EQ(2 * std::count(numbers, numbers + kOrganGrid.voxel_count(), place + 1), volume);
    EXPECT_EQ(numbers[12 * (branch - 1) + 5], place + 1);
  }
}

TEST(LungVolumes, CountEachSideAndCalibre) {
  const Image lungs = make_image<std::uint8_t>(kOrganGrid, [](Index x, Index, Index) {
    return x < 30 ? kRightLung : x < 40 ? 0 : kLeftLung;
  });
  Graph graph{.dimension = 3, .units = Units::mm};
  for (const auto& [x, area] : {std::pair(10.0, 4.0), {20.0, 8.0}, {50.0, 3.0}, {60.0, 12.0}})
    add_branch(graph, line({x, 5, 20}, {x, 55, 20}), even(std::sqrt(area / std::numbers::pi)));
  const auto [both, right, left] = measure_lungs(Context(), graph, lungs);
  EXPECT_EQ(right.volume, 30 * 60 * 40);
  EXPECT_EQ(both.volume, 70 * 60 * 40);
  EXPECT_NEAR(both.tbv, 50 * 27, 1e-6);
  EXPECT_NEAR(both.bv5, 50 * 7, 1e-6);
  EXPECT_NEAR(right.bv10, 50 * 12, 1e-6);
  EXPECT_NEAR(left.bv10, 50 * 3, 1e-6);
}

}  // namespace tubula::test::organ_measures_test
