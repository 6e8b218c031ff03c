#include "tubula/pipeline/ridges.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/phantom/tree.hpp"
#include "tubula/score/score.hpp"

namespace tubula::test::ridges_test {

using testing::UnorderedElementsAre;

TUBULA_BACKEND_SUITE(RidgeLines, both_devices());

TEST_P(RidgeLines, MeetTheirTargetsOnTrees) {
  for (std::uint64_t seed = 100; seed < 110; ++seed) {
    SCOPED_TRACE(seed);
    const Phantom phantom = tree_phantom(context(), {.seed = seed});
    const GraphScore score = score_graphs(ridges(context(), phantom.image).analysis.graph, phantom.graph);
    EXPECT_GE(score.overlap, 0.95);
    EXPECT_LE(score.mean_distance.value_or(1), 0.08);
    EXPECT_NEAR(static_cast<double>(score.result_branches) / static_cast<double>(score.true_branches), 1,
                0.2);
  }
}

TEST_P(RidgeLines, PointsLieOnTheAxisInOneRow) {
  const Tube tube{{6, 5, 4}, {30, 24, 21}, 1.6};
  const Geometry geometry{.size = {72, 60, 38},
                          .spacing = {0.5, 0.5, 0.7},
                          .origin = {36, 0, 0},
                          .direction = {Vec3{-1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}};
  const auto result = ridges(context(), tube_scan(geometry, {tube}, 15));
  const double length = distance(tube.from, tube.to);
  EXPECT_THAT(result.points.size(), testing::AllOf(testing::Gt(length / 1.6), testing::Lt(length / 0.75)));
  EXPECT_GT(result.candidates, std::ssize(result.points));
  for (const RidgePoint& point : result.points) {
    EXPECT_LT(distance_to_axes(point.position, {tube}), 0.12);
    EXPECT_GT(std::abs(dot(point.tangent, normalized(tube.to - tube.from))), 0.97);
    EXPECT_NEAR(point.radius, tube.radius, 0.12);
    EXPECT_THAT(point.radius / point.sigma, testing::AllOf(testing::Gt(0.7), testing::Lt(3.5)));
  }
}

TEST_P(RidgeLines, SideBranchesJoinAndRingsCloseInBothPolarities) {
  for (const bool solid : {true, false}) {
    const Geometry geometry{.size = {80, 64, solid ? 40 : 1}};
    const Vec3 centre{27, 31, solid ? 20.0 : 0.0};
    Tubes tubes = ring(centre, 18, 3, solid ? 0.5 : 0);
    tubes.push_back({centre + Vec3{18, 0, 0}, centre + Vec3{45, 8, 0}, 1.5});
    Image scan = tube_scan(geometry, tubes, 20);
    for (const bool dark : {false, true}) {
      const Graph graph = ridges(context(), scan, {.search = {.dark = dark}}).analysis.graph;
      EXPECT_THAT(graph.degrees(), UnorderedElementsAre(1, 3));
      EXPECT_NEAR(graph.total_length(), 113.0 + 28.2, 1.5);
      const float* value = scan.data<float>();
      scan = make_image<float>(geometry, [&](Index, Index, Index) { return 500 - *value++; });
    }
  }
}

TEST_P(RidgeLines, BridgeAShortGapButNotALongOne) {
  const auto branches = [&](double gap) {
    const Tubes tubes{{{5, 15, 15}, {40, 15, 15}, 2}, {{44 + gap, 15, 15}, {95, 15, 15}, 2}};
    return ridges(context(), tube_scan({.size = {100, 30, 30}}, tubes, 15)).analysis.graph.branches.size();
  };
  EXPECT_EQ(branches(2), 1U);
  EXPECT_EQ(branches(16), 2U);
}

TEST_P(RidgeLines, TheBandAndTheRoundnessChoosePoints) {
  const Image scan = tube_scan({.size = {60, 30, 30}}, {{{5, 15, 15}, {55, 15, 15}, 4}}, 10);
  const Image oval = scan.with_geometry({.size = {60, 30, 30}, .spacing = {1, 1, 0.55}});
  const auto found = [&](const Image& image, const RidgeOptions& options) {
    return ridges(context(), image, options).analysis.graph.branches.size();
  };
  EXPECT_EQ(found(scan, {.low = 350, .high = 450, .r = 0.9}), 1U);
  EXPECT_EQ(found(scan, {.high = 350}), 0U);
  EXPECT_EQ(found(oval, {}), 1U);
  EXPECT_EQ(found(oval, {.r = 0.9}), 0U);
  EXPECT_THROW(found(scan, {.low = 5, .high = 4}), Error);
  EXPECT_THROW(found(scan, {.r = 2}), Error);
}

}  // namespace tubula::test::ridges_test
