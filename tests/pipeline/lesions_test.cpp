#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "support/backends.hpp"
#include "support/lumens.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::lesions_test {

const Geometry kHalves{.size = {72, 56, 140}, .spacing = {0.5, 0.5, 0.5}};

Vec3 on_parent(double z) {
  return {10.2 + z / 20, 13.6, z};
}

/// 1 at `middle`, and 0 from `half` away.
double hump(double z, double middle, double half) {
  return std::abs(z - middle) < half ? std::pow(std::cos(std::numbers::pi / 2 * (z - middle) / half), 2) : 0;
}

Shape vessel_of(const std::function<double(double)>& radius_at) {
  return [=](const Vec3& at) { return distance(at, on_parent(at.z)) < radius_at(at.z); };
}

std::vector<Finding> confident(const Analysis& analysis) {
  std::vector<Finding> findings = analysis.measures.findings;
  std::erase_if(findings, [](const Finding& finding) { return finding.confidence < Finding::kConfident; });
  return findings;
}

TUBULA_BACKEND_SUITE(Lesions, both_devices());

TEST_P(Lesions, ASacIsSizedAndLeavesItsParentStraight) {
  for (const double radius : {2.0, 3.5, 6.0}) {
    SCOPED_TRACE(radius);
    const Vec3 centre = on_parent(35) + Vec3{1.5 + 0.7 * radius, 0, 0};
    const Shape sac = inside({{centre, centre, radius}});
    const Shape lumen = inside({{on_parent(-20), on_parent(90), 1.5}, {centre, centre, radius}});
    for (const Analysis& analysis : as_mask_and_scan(context(), kHalves, lumen)) {
      const std::vector<Finding> findings = confident(analysis);
      ASSERT_EQ(findings.size(), 1U);
      EXPECT_EQ(findings[0].kind, FindingKind::aneurysm);
      EXPECT_LT(distance(findings[0].position, centre), 0.5);
      EXPECT_NEAR(findings[0].diameter, 2 * radius, 0.5);
      EXPECT_NEAR(findings[0].height.value_or(0), 1.7 * radius, 0.5);
      EXPECT_NEAR(findings[0].neck.value_or(0), 2 * radius * std::sqrt(1 - 0.49), 0.8);
      EXPECT_NEAR(findings[0].volume / std::pow(radius, 3), 3.93, 0.6);
      EXPECT_GT(share_in(analysis.mask, sac), 0.9);
      ASSERT_EQ(analysis.graph.branches.size(), 1U);
      EXPECT_LT(analysis.measures.branches[0].max_diameter, 3.4);
      for (const Vec3& point : analysis.graph.branches[0].points)
        EXPECT_LT(distance(point, on_parent(point.z)), 0.5);
    }
  }
}

TEST_P(Lesions, AnOblongSacIsNoBranch) {
  const Shape parent = vessel_of([](double) { return 2; });
  const Shape lumen = [&](const Vec3& at) {
    return parent(at) || std::hypot((at.x - 17.5) / 4.5, (at.y - 13.6) / 3, (at.z - 35) / 3) < 1;
  };
  for (const Analysis& analysis : as_mask_and_scan(context(), kHalves, lumen)) {
    EXPECT_EQ(analysis.graph.branches.size(), 1U);
    ASSERT_EQ(confident(analysis).size(), 1U);
    EXPECT_NEAR(confident(analysis)[0].diameter, 6, 0.5);
    EXPECT_NEAR(confident(analysis)[0].height.value_or(0), 8.05, 0.5);
  }
}

TEST_P(Lesions, ASacInAForkIsFound) {
  const Vec3 fork{18, 14, 30};
  const Vec3 centre = fork + Vec3{0, 0, 4.5};
  const Tubes tubes{
      {{18, 14, -9}, fork, 1.8}, {fork, {-9, 14, 36}, 1.4}, {fork, {45, 14, 34}, 1.4}, {centre, centre, 3.5}};
  for (const Analysis& analysis : as_mask_and_scan(context(), kHalves, inside(tubes))) {
    const std::vector<Finding> findings = confident(analysis);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_NEAR(findings[0].diameter, 7, 0.5);
    EXPECT_EQ(analysis.graph.branches.size(), 3U);
  }
}

TEST_P(Lesions, AStenosisIsSizedUpToAGap) {
  for (const double loss : {0.4, 0.7, 0.9, 1.3}) {
    SCOPED_TRACE(loss);
    for (const Analysis& analysis : as_mask_and_scan(
             context(), kHalves, vessel_of([=](double z) { return 2.5 * (1 - loss * hump(z, 35, 7)); }))) {
      const std::vector<Finding> findings = confident(analysis);
      ASSERT_EQ(findings.size(), 1U);
      EXPECT_EQ(findings[0].kind, FindingKind::stenosis);
      EXPECT_LT(distance(findings[0].position, on_parent(35)), 1.5);
      EXPECT_NEAR(findings[0].diameter, 5 * std::max(1 - loss, 0.0), 0.51);
      EXPECT_NEAR(findings[0].reference_diameter, 5, 0.4);
    }
  }
}

TEST_P(Lesions, AStenosisAtABranchesOriginIsFound) {
  const Shape trunk = vessel_of([](double) { return 5; });
  const Shape lumen = [&](const Vec3& at) {
    return trunk(at) ||
           (at.x > 12 && std::hypot(at.y - 13.6, at.z - 35.2) < 2 * (1 - 0.6 * hump(at.x, 17, 6)));
  };
  for (const Analysis& analysis : as_mask_and_scan(context(), kHalves, lumen)) {
    const std::vector<Finding> findings = confident(analysis);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_NEAR(findings[0].diameter, 1.6, 0.6);
    EXPECT_NEAR(findings[0].reference_diameter, 4, 0.3);
    EXPECT_NEAR(findings[0].position.x, 17.5, 2);
  }
}

TEST_P(Lesions, WhatLiesBetweenTwoOfAKindIsHealthy) {
  for (const double change : {1.0, -0.55}) {
    const auto radius = [=](double z) { return 3 * (1 + change * (hump(z, 24, 8) + hump(z, 46, 8))); };
    for (const Analysis& analysis : as_mask_and_scan(context(), kHalves, vessel_of(radius))) {
      const std::vector<Finding> findings = confident(analysis);
      ASSERT_EQ(findings.size(), 2U);
      for (const Finding& finding : findings) {
        EXPECT_EQ(finding.kind, change > 0 ? FindingKind::aneurysm : FindingKind::stenosis);
        EXPECT_NEAR(finding.diameter, 6 * (1 + change), 0.5);
        EXPECT_NEAR(finding.reference_diameter, 6, 0.4);
      }
      EXPECT_NEAR(analysis.measures.branches.at(0).narrowing.value_or(-1), change > 0 ? 0 : 55,
                  change > 0 ? 0 : 5);
    }
  }
}

}  // namespace tubula::test::lesions_test
