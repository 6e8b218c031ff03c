// `analyze` on lumens that are no lone, round tubes.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "support/backends.hpp"
#include "support/drawn_scans.hpp"
#include "support/masks.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/phantom/tree.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::lumen_test {

const Geometry kCube{.size = {72, 72, 90}, .spacing = {0.5, 0.5, 0.5}};

Shape upright(double x, double y, double radius) {
  return [=](const Vec3& at) { return std::hypot(at.x - x, at.y - y) < radius; };
}

Shape either(const Shape& a, const Shape& b) {
  return [=](const Vec3& at) { return a(at) || b(at); };
}

Analysis analysis_of(const Context& context, const Shape& lumen) {
  return analyze(context, scene(
                              kCube, [&](const Vec3& at) { return lumen(at) ? 400 : 100; }, 15));
}

/// Nearly all of the shape, and next to nothing else.
void expect_mask(const Analysis& analysis, const Shape& lumen) {
  EXPECT_GT(share_in(analysis.mask, lumen), 0.93);
  EXPECT_LT(share_in(analysis.mask, std::not_fn(lumen)), 0.003);
}

TUBULA_BACKEND_SUITE(WholeLumen, both_devices());

TEST_P(WholeLumen, HoldsAnOvalVesselAndGivesTheDiameterOfItsArea) {
  for (const double angle : {0.0, 0.7}) {
    const Shape oval = [=](const Vec3& at) {
      const Vec3 from{at.x - 18, at.y - 18, 0};
      const Vec3 along{std::cos(angle), std::sin(angle), 0};
      return std::hypot(dot(from, along) / 4.5, cross(from, along).z / 1.8) < 1;
    };
    const Analysis analysis = analysis_of(context(), oval);
    expect_mask(analysis, oval);
    EXPECT_NEAR(analysis.measures.mean_diameter.value_or(0), 2 * std::sqrt(4.5 * 1.8), 0.45);
  }
}

TEST_P(WholeLumen, HoldsAWideOvalVesselWhoseSkeletonIsAComb) {
  const Shape oval = [](const Vec3& at) {
    return std::hypot((at.x - 18) / 2.5, at.y - 16 - 0.1 * at.z) < 2.5;
  };
  expect_mask(analysis_of(context(), oval), oval);
}

TEST_P(WholeLumen, HoldsASacAndLeavesItsParentOneBranch) {
  for (const double radius : {1.5, 2.0}) {
    const Shape parent = upright(14, 18, radius);
    const Shape sac = [&](const Vec3& at) {
      return !parent(at) && distance(at, {16.5 + radius, 18, 22}) < 3.5;
    };
    const Analysis analysis = analysis_of(context(), either(parent, sac));
    EXPECT_GT(share_in(analysis.mask, sac), 0.9);
    expect_mask(analysis, either(parent, sac));
    ASSERT_EQ(analysis.graph.branches.size(), 1U);
    EXPECT_NEAR(analysis.graph.branches[0].mean_diameter(), 2 * radius, 0.3);
  }
}

TEST_P(WholeLumen, HoldsAVesselThatTheImagesSideCutsLengthwise) {
  const Shape both = either(upright(0.3, 18, 2.5), upright(22, 18, 2));
  expect_mask(analysis_of(context(), both), both);
}

TEST_P(WholeLumen, StopsAtAnOrganThatIsAsBright) {
  const Shape vessel = [](const Vec3& at) { return std::hypot(at.x - 18, at.y - 18) < 2 && at.z < 28; };
  const Analysis analysis = analysis_of(context(), either(vessel, [](const Vec3& at) { return at.z >= 28; }));
  EXPECT_GT(share_in(analysis.mask, vessel), 0.9);
  EXPECT_LT(share_in(analysis.mask, [](const Vec3& at) { return at.z > 30; }), 0.01);
}

TEST_P(WholeLumen, KeepsVesselsThatTouchApart) {
  const Shape across = [](const Vec3& at) { return std::hypot(at.z - 22, at.y - 19.7) < 1.6; };
  const Analysis analysis = analysis_of(context(), either(upright(18, 16, 2), across));
  EXPECT_EQ(analysis.graph.branches.size(), 2U);
  EXPECT_EQ(analysis.measures.components, 2);
  EXPECT_EQ(betti_numbers(analysis.mask)[0], 2);
}

TEST_P(WholeLumen, DoesNotTakeATightNarrowingForATouch) {
  const Analysis analysis = analysis_of(context(), [](const Vec3& at) {
    return std::hypot(at.x - 18, at.y - 18) < 2 - 1.3 * std::exp(-std::pow((at.z - 22) / 2, 2));
  });
  ASSERT_EQ(analysis.graph.branches.size(), 1U);
  EXPECT_GT(analysis.measures.branches[0].narrowing.value_or(0), 40);
}

TEST_P(WholeLumen, HasThePiecesAndTheVolumeOfItsGraph) {
  const Analysis analysis =
      analyze(context(), tree_phantom(context(), {.seed = 5, .contrast_to_noise = 4}).image);
  EXPECT_THAT(betti_numbers(analysis.mask), testing::ElementsAre(1, 0, 0));
  const double volume = analysis.measures.density.value_or(0) * analysis.measures.examined.value_or(0);
  EXPECT_NEAR(volume / analysis.measures.total_volume, 1, 0.05);
}

}  // namespace tubula::test::lumen_test
