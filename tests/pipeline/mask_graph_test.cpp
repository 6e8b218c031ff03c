#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "support/tubes.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::mask_graph_test {

using testing::UnorderedElementsAre;

const Geometry kCube{.size = {64, 64, 64}};
const Geometry kSquare{.size = {64, 64, 1}};

Graph graph_of(const Context& context, const Geometry& geometry, const Tubes& tubes) {
  return analyze_mask(context, tube_mask(geometry, tubes)).graph;
}

Vec3 junction_of(const Graph& graph) {
  const auto node = std::ranges::find(graph.nodes, NodeKind::junction, &Node::kind);
  return node == graph.nodes.end() ? Vec3{-1, -1, -1} : node->position;
}

double farthest_off_axis(const Graph& graph, const Tubes& tubes) {
  double farthest = 0;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points) farthest = std::max(farthest, distance_to_axes(point, tubes));
  }
  return farthest;
}

Tubes fork_at(const Vec3& centre, double rise, double radius) {
  return {{centre, centre + Vec3{-2, -24, -rise}, radius},
          {centre, centre + Vec3{-13, 20, rise}, radius},
          {centre, centre + Vec3{14, 20, 0}, radius}};
}

TUBULA_BACKEND_SUITE(MaskGraph, both_devices());

TEST(MaskGraphBox, GivesWhatTheWholeImageGives) {
  const Tubes fork = fork_at({41, 37, 33}, 5, 3);
  const Geometry wide{.size = {130, 120, 110}};
  Image with_specks = tube_mask(wide, fork);
  auto* voxels = with_specks.data<std::uint8_t>();
  // They are no vessels, but no smaller box holds them.
  voxels[0] = voxels[wide.voxel_count() - 1] = 1;
  const Graph whole = analyze_mask(Context(), with_specks).graph;
  const Graph boxed = graph_of(Context(), wide, fork);
  ASSERT_EQ(boxed.branches.size(), 3);
  EXPECT_EQ(junction_of(boxed), junction_of(whole));
  EXPECT_NEAR(boxed.total_length(), whole.total_length(), 1e-4);
}

TEST_P(MaskGraph, AThickPlusSignHasOneNodeOfDegreeFour) {
  for (const Geometry& geometry : {kCube, kSquare}) {
    for (const double radius : {2.0, 3.5, 5.0, 7.0}) {
      for (const double turn : {0.0, 0.3, 0.785}) {
        SCOPED_TRACE(testing::Message()
                     << geometry.dimension() << "D, radius " << radius << ", turn " << turn);
        const Vec3 centre{31.5, 32, geometry.dimension() == 3 ? 31.0 : 0.0};
        const Vec3 arm = Vec3{std::cos(turn), std::sin(turn), 0} * 22;
        const Vec3 other{-arm.y, arm.x, 0};
        const Graph graph =
            graph_of(context(), geometry,
                     {{centre - arm, centre + arm, radius}, {centre - other, centre + other, radius}});
        EXPECT_THAT(graph.degrees(), UnorderedElementsAre(1, 1, 1, 1, 4));
        EXPECT_LT(distance(junction_of(graph), centre), 0.5);
      }
    }
  }
}

TEST_P(MaskGraph, AThickYHasOneNodeWhereItsAxesMeet) {
  for (const Geometry& geometry : {kCube, kSquare}) {
    for (const double radius : {2.0, 3.5, 5.0}) {
      SCOPED_TRACE(testing::Message() << geometry.dimension() << "D, radius " << radius);
      const bool solid = geometry.dimension() == 3;
      const Vec3 centre{31.3, 33.2, solid ? 31.6 : 0.0};
      const Graph graph = graph_of(context(), geometry, fork_at(centre, solid ? 7 : 0, radius));
      EXPECT_THAT(graph.degrees(), UnorderedElementsAre(1, 1, 1, 3));
      EXPECT_LT(distance(junction_of(graph), centre), 1);
    }
  }
}

TEST_P(MaskGraph, NothingOneVoxelAndABallHaveNoBranches) {
  for (const Tubes& tubes :
       {Tubes{}, Tubes{{{9, 9, 9}, {9, 9, 9}, 0.4}}, Tubes{{{20, 20.5, 20}, {20, 20.5, 20}, 9}}}) {
    const Analysis analysis = analyze_mask(context(), tube_mask({.size = {40, 40, 40}}, tubes));
    EXPECT_TRUE(analysis.graph.branches.empty());
    EXPECT_TRUE(analysis.graph.nodes.empty());
    EXPECT_EQ(analysis.warnings.size(), 1U);
  }
}

TEST_P(MaskGraph, ShortSpursGoAndBothEndsStay) {
  for (const Geometry& geometry : {kCube, kSquare}) {
    const double z = geometry.dimension() == 3 ? 30 : 0;
    Tubes tubes{{{4, 30, z}, {58, 30, z}, 0.4}};
    for (const auto& [x, length] : {std::pair(7.0, 2.0), std::pair(30.0, -3.0), std::pair(45.0, 3.0)})
      tubes.push_back({{x, 30, z}, {x, 30 + length, z}, 0.4});
    const Graph graph = graph_of(context(), geometry, tubes);
    ASSERT_EQ(graph.branches.size(), 1U);
    EXPECT_NEAR(std::min(graph.nodes[0].position.x, graph.nodes[1].position.x), 4, 0.6);
    EXPECT_NEAR(std::max(graph.nodes[0].position.x, graph.nodes[1].position.x), 58, 0.6);
  }
}

TEST_P(MaskGraph, StraightTubesKeepTheirLengthAtAnyAngle) {
  for (const bool solid : {true, false}) {
    const Geometry geometry{.size = {96, 96, solid ? 72 : 1}};
    for (int step = 0; step < 12; ++step) {
      const double turn = step * 0.1309;
      const double rise = solid ? step % 4 * 0.25 : 0;
      const double radius = 1.5 + step % 3 * 1.25;
      SCOPED_TRACE(testing::Message() << geometry.dimension() << "D, step " << step);
      const Vec3 centre{47.3, 47.8, solid ? 35.6 : 0.0};
      const Vec3 half =
          Vec3{std::cos(turn) * std::cos(rise), std::sin(turn) * std::cos(rise), std::sin(rise)} * 40;
      const Graph graph = graph_of(context(), geometry, {{centre - half, centre + half, radius}});
      ASSERT_EQ(graph.branches.size(), 1U);
      EXPECT_NEAR(graph.branches[0].length(), 80, 0.8);
      EXPECT_NEAR(graph.branches[0].tortuosity().value_or(0), 1, 0.003);
      // A tube along an axis or a diagonal is as wide as its whole voxels.
      EXPECT_NEAR(graph.branches[0].mean_diameter(), 2 * radius, step % 6 == 0 ? 0.6 : 0.15);
    }
  }
}

TEST_P(MaskGraph, ATorusHasOneLoopAndAThetaTwo) {
  for (const Geometry& geometry : {kCube, kSquare}) {
    const bool solid = geometry.dimension() == 3;
    const Vec3 centre{31.4, 32, solid ? 31.0 : 0.0};
    Tubes tubes = ring(centre, 22, 3, solid ? 0.6 : 0);
    const Graph torus = graph_of(context(), geometry, tubes);
    ASSERT_EQ(torus.branches.size(), 1U);
    EXPECT_EQ(torus.nodes.at(0).kind, NodeKind::loop);
    EXPECT_FALSE(torus.branches[0].tortuosity().has_value());
    EXPECT_NEAR(torus.total_length(), 138.1, 0.7);
    EXPECT_LT(farthest_off_axis(torus, tubes), 0.4);

    tubes.push_back({centre - Vec3{22, 0, 0}, centre + Vec3{22, 0, 0}, 3});
    const Graph theta = graph_of(context(), geometry, tubes);
    EXPECT_THAT(theta.degrees(), UnorderedElementsAre(3, 3));
    EXPECT_EQ(loop_count(theta), 2);
  }
}

TEST_P(MaskGraph, PaddingDoesNotMoveTheGraph) {
  const Tubes tubes = fork_at({16.3, 27.2, 10.4}, 7, 3.2);
  const auto padded = [&](Index padding) {
    const auto shift = static_cast<double>(-padding);
    return graph_of(context(),
                    {.size = Index3{34, 51, 21} + Index3{2, 2, 2} * padding, .origin = {shift, shift, shift}},
                    tubes);
  };
  const Graph tight = padded(1);
  EXPECT_EQ(tight.branches.size(), 3U);
  for (const Index padding : {36, 37}) EXPECT_LT(largest_gap(tight, padded(padding)), 0.5);
}

TEST_P(MaskGraph, StorageOrderDoesNotChangeTheGraph) {
  const Image mask =
      tube_mask({.size = {36, 44, 15}, .spacing = {1, 1.2, 1.5}}, fork_at({17.3, 28.2, 10.4}, 6, 2.6));
  const Graph expected = analyze_mask(context(), mask).graph;
  ASSERT_EQ(expected.branches.size(), 3U);
  for (const Image& stored : every_storage_order(mask))
    EXPECT_LT(largest_gap(expected, analyze_mask(context(), stored).graph), 1e-3);
}

TEST_P(MaskGraph, ACylinderIsStraightUpToItsCaps) {
  const Tube axis{{14, 20, 15}, {48, 43, 47}, 8};
  const Graph rounded = graph_of(context(), kCube, {axis});
  ASSERT_EQ(rounded.branches.size(), 1U);
  EXPECT_LT(farthest_off_axis(rounded, {axis}), 0.3);
  EXPECT_NEAR(rounded.total_length(), distance(axis.from, axis.to), 0.5);

  const Vec3 along = normalized(axis.to - axis.from);
  const Image flat = make_image<std::uint8_t>(kCube, [&](Index x, Index y, Index z) {
    const Vec3 point = Index3{x, y, z}.as<double>();
    return distance_to_axes(point, {axis}) <= 8 && dot(point - axis.from, along) >= 0 &&
           dot(point - axis.to, along) <= 0;
  });
  const Graph cut = analyze_mask(context(), flat).graph;
  ASSERT_EQ(cut.branches.size(), 1U);
  EXPECT_LT(farthest_off_axis(cut, {axis}), 0.3);
}

TEST_P(MaskGraph, ATubeThatLeavesTheImageEndsAtItsEdge) {
  for (const double slope : {0.0, 0.2, 0.5}) {
    SCOPED_TRACE(slope);
    const Tubes tubes{{{-68.5, 31 - 100 * slope, 30}, {131.5, 31 + 100 * slope, 30}, 5}};
    const Graph graph = graph_of(context(), kCube, tubes);
    ASSERT_EQ(graph.branches.size(), 1U);
    EXPECT_NEAR(graph.total_length(), 64 * std::hypot(1, slope), 0.6);
    EXPECT_LT(farthest_off_axis(graph, tubes), 0.5);
  }
}

TEST_P(MaskGraph, ACavityIsNotALoopAndAFullImageIsOneBar) {
  Image mask = tube_mask(kCube, {{{10, 30, 30}, {54, 30, 30}, 6}});
  mask.data<std::uint8_t>()[(31 * 64 + 30) * 64 + 33] = 0;
  EXPECT_EQ(analyze_mask(context(), mask).graph.branches.size(), 1U);

  const Graph bar = analyze_mask(context(), make_image<std::uint8_t>({.size = {100, 4, 4}},
                                                                     [](Index, Index, Index) { return 1; }))
                        .graph;
  ASSERT_EQ(bar.branches.size(), 1U);
  EXPECT_NEAR(bar.branches[0].length(), 99, 4);
  EXPECT_NEAR(bar.branches[0].mean_diameter(), 4, 1);
}

TEST_P(MaskGraph, AnyMaskGivesAConsistentGraph) {
  for (const Index3& size :
       {Index3{30, 28, 26}, Index3{70, 60, 1}, Index3{1, 30, 30}, Index3{40, 1, 1}, Index3{1, 1, 1}}) {
    for (const double chance : {0.05, 0.15, 0.45, 0.9}) {
      const Graph graph =
          analyze_mask(context(),
                       to_mask(context(), random_mask({.size = size, .spacing = {0.5, 0.6, 2}}, chance, 3)))
              .graph;
      const std::vector<int> degrees = graph.degrees();
      for (std::size_t i = 0; i < degrees.size(); ++i) {
        EXPECT_EQ(graph.nodes[i].kind, degrees[i] == 1   ? NodeKind::end
                                       : degrees[i] == 2 ? NodeKind::loop
                                                         : NodeKind::junction);
      }
      for (const Branch& branch : graph.branches) {
        EXPECT_EQ(branch.points.front(), graph.nodes.at(branch.nodes[0]).position);
        EXPECT_EQ(branch.points.back(), graph.nodes.at(branch.nodes[1]).position);
        EXPECT_TRUE(std::isfinite(branch.length()));
        EXPECT_THAT(branch.radii, testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(100))));
      }
    }
  }
}

TEST_P(MaskGraph, ARaggedRimGivesNoNegativeRadius) {
  const Geometry grid{.size = {120, 120, 1}};
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Image specks = random_mask(grid, 0.6, seed);
    const auto* speck = specks.data<std::uint8_t>();
    const Image disc = make_image<std::uint8_t>(grid, [&](Index x, Index y, Index) {
      return std::hypot(x - 60, y - 60) < (*speck++ != 0 ? 58 : 48);
    });
    for (const Branch& branch : analyze_mask(context(), disc).graph.branches)
      EXPECT_THAT(branch.radii, testing::Each(testing::Gt(0)));
  }
}

}  // namespace tubula::test::mask_graph_test
