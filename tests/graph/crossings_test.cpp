#include "tubula/graph/link/link.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/tubes.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/chain.hpp"

namespace tubula::test::crossings_test {

constexpr Vec3 kCentre{70.3, 69.6, 0};

Tube ray(double degrees, double radius, const Vec3& from = kCentre) {
  const double angle = degrees * std::numbers::pi / 180;
  return {from, from + Vec3{std::cos(angle), std::sin(angle), 0} * 55.0, radius};
}

Graph merged_graph(const Tubes& tubes) {
  Network network = skeleton_of(Context(), tube_mask({.size = {140, 140, 1}}, tubes));
  merge_crossings(Context(), network);
  return to_graph(Context(), network, [](float radius) { return radius; });
}

Index crossing_count(const Graph& graph) {
  const std::vector<bool> crossings = find_crossings(graph);
  return std::count(crossings.begin(), crossings.end(), true);
}

TEST(Crossings, AnXIsOneNodeWhereTheAxesMeet) {
  for (const double angle : {30, 45, 60, 90}) {
    for (const double turn : {0, 17, 50}) {
      for (const double radius : {1.5, 3.5}) {
        SCOPED_TRACE(testing::Message() << angle << " degrees, turned " << turn << ", radius " << radius);
        const Graph graph = merged_graph({ray(turn, 3.5), ray(turn + 180, 3.5), ray(turn + angle, radius),
                                          ray(turn + angle + 180, radius)});
        ASSERT_EQ(graph.branches.size(), 4);
        ASSERT_EQ(crossing_count(graph), 1);
        const auto node = std::ranges::find(graph.nodes, NodeKind::junction, &Node::kind);
        EXPECT_LT(distance(node->position, kCentre), 3);
      }
    }
  }
}

TEST(Crossings, ForksAreNone) {
  const Vec3 onward = kCentre + Vec3{12, 0, 0};
  const std::vector<std::pair<Tubes, std::size_t>> shapes{
      {{ray(180, 3), ray(35, 2.5), ray(-35, 2.5)}, 3},
      {{ray(180, 3), ray(50, 2), ray(0, 2), ray(-50, 2)}, 0},
      // Side branches close together: on one side, on both sides downstream, and staggered.
      {{ray(180, 3), ray(0, 3), ray(120, 2), ray(60, 2, onward)}, 5},
      {{ray(180, 3), ray(0, 3), ray(50, 2), ray(-50, 2, onward)}, 5},
      {{ray(180, 3), ray(0, 3), ray(90, 2), ray(-90, 2, onward)}, 5}};
  for (const auto& [tubes, branches] : shapes) {
    const Graph graph = merged_graph(tubes);
    EXPECT_EQ(crossing_count(graph), 0);
    EXPECT_TRUE(branches == 0 || graph.branches.size() == branches) << graph.branches.size();
  }
}

TEST(Crossings, VesselsThatMeetIn3dAreJoined) {
  Graph graph = merged_graph({ray(0, 3), ray(90, 3), ray(180, 3), ray(270, 3)});
  ASSERT_EQ(crossing_count(graph), 1);
  graph.dimension = 3;
  EXPECT_EQ(find_crossings(graph), std::vector<bool>(graph.nodes.size()));
}

}  // namespace tubula::test::crossings_test
