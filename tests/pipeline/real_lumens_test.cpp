// Lumens as people's masks have them: flat, rough, pierced, cut off, cropped and copied.

#include <gmock/gmock.h>

#include <cmath>
#include <tuple>

#include "support/backends.hpp"
#include "support/lumens.hpp"
#include "support/masks.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula::test::real_lumens_test {

const Geometry kBlock{.size = {72, 64, 96}};
const Vec3 kMiddle{35.7, 31.2, 47.6};
const Vec3 kLeaning = normalized(Vec3{0.25, 0.15, 1});

void expect_one_branch(const Analysis& analysis, double length, double diameter) {
  SCOPED_TRACE(analysis.settings ? "scan" : "mask");
  ASSERT_EQ(analysis.graph.branches.size(), 1U);
  const BranchMeasures& branch = analysis.measures.branches[0];
  EXPECT_NEAR(branch.length, length, 0.03 * length);
  EXPECT_NEAR(branch.mean_diameter, diameter, 0.04 * diameter);
  EXPECT_LT(branch.tortuosity.value_or(2), 1.02);
  EXPECT_THAT(analysis.measures.findings,
              testing::Each(testing::Field(&Finding::confidence, testing::Lt(0.5))));
}

/// 1 on the wall of a leaning tube of radius 6 by area, with round caps 60 apart.
double flat_level(const Vec3& at, double ratio) {
  const Vec3 from = at - kMiddle;
  const Vec3 wide = normalized(cross(kLeaning, Vec3{0.5, 1, 0}));
  return std::hypot(dot(from, wide) / std::sqrt(ratio), dot(from, cross(kLeaning, wide)) * std::sqrt(ratio),
                    std::max(std::abs(dot(from, kLeaning)) - 30, 0.0)) /
         6;
}

TUBULA_BACKEND_SUITE(RealLumens, both_devices());

TEST_P(RealLumens, AFlatSectionIsMeasuredByItsArea) {
  for (const double ratio : {1.0, 2.0, 4.0}) {
    SCOPED_TRACE(ratio);
    for (const Analysis& analysis :
         as_mask_and_scan(context(), kBlock, [=](const Vec3& at) { return flat_level(at, ratio) < 1; })) {
      expect_one_branch(analysis, 60, 12);
      const Branch& branch = analysis.graph.branches.at(0);
      EXPECT_THAT(branch.min_diameters, testing::Each(testing::DoubleNear(12 / std::sqrt(ratio), 0.8)));
      EXPECT_THAT(branch.max_diameters, testing::Each(testing::DoubleNear(12 * std::sqrt(ratio), 1.6)));
      EXPECT_GT(branch.confidences.at(30), 0.8);
    }
  }
}

TEST_P(RealLumens, ARoughWallHasNoBranches) {
  for (const double ratio : {1.0, 3.0}) {
    const Shape rough = [=](const Vec3& at) {
      const double bumps =
          std::sin(0.9 * at.x + at.y / 3) * std::sin(0.8 * at.y + at.z / 4) * std::sin(0.7 * at.z + at.x / 5);
      return std::hypot((at.x - kMiddle.x) / std::sqrt(ratio), (at.y - kMiddle.y) * std::sqrt(ratio)) <
             10 + 2.2 * bumps;
    };
    expect_one_branch(analyze_mask(context(), mask_of_shape(kBlock, rough)), 96, 20);
  }
}

TEST_P(RealLumens, ACatheterOrASpurIsPartOfTheLumen) {
  const Shape vessel = inside({{kMiddle - kLeaning * 90.0, kMiddle + kLeaning * 90.0, 10}});
  const Tubes catheter{
      {kMiddle - kLeaning * 90.0 + Vec3{3, 0, 0}, kMiddle + kLeaning * 90.0 - Vec3{0, 3, 0}, 2}};
  const Tubes spur{{kMiddle + Vec3{14, 0, -12}, kMiddle, 2}, {kMiddle, kMiddle + kLeaning * 25.0, 2}};
  for (const Shape& hole : {inside(catheter), inside(spur)}) {
    for (const Analysis& analysis :
         as_mask_and_scan(context(), kBlock, [&](const Vec3& at) { return vessel(at) && !hole(at); }))
      expect_one_branch(analysis, 95.5 / kLeaning.z, 20);
  }
}

TEST_P(RealLumens, PinholesGoAndASmallLoopStays) {
  const Geometry picture{.size = {160, 60, 1}};
  const Image specks = random_mask(picture, 0.04, 5);
  const Shape bar = inside({{{20, 24.3, 0}, {140, 36, 0}, 8}});
  const Shape peppered = [&](const Vec3& at) {
    return bar(at) && specks.data<std::uint8_t>()[std::lround(at.y * 160 + at.x)] == 0 &&
           !(std::abs(at.y - 30.5) < 1 && std::abs(at.x - 80) < 6);
  };
  expect_one_branch(analyze_mask(context(), mask_of_shape(picture, peppered)), 120.6, 16);
  for (const Geometry& grid : {picture, Geometry{.size = {60, 60, 20}}}) {
    const Tubes loop = ring({30.2, 30, grid.dimension() == 3 ? 10.0 : 0}, 6, 3, 0);
    EXPECT_EQ(analyze_mask(context(), tube_mask(grid, loop)).measures.loops, 1);
  }
}

TEST_P(RealLumens, ALineRunsToAFlatFaceAtAnySlant) {
  const Vec3 steep = normalized(Vec3{1, 0.2, 0.8});
  for (const auto& [axis, normal, half] :
       {std::tuple(kLeaning, kLeaning, 30.0), std::tuple(steep, Vec3{0, 0, 1}, 14.5)}) {
    const Vec3 middle{35.7, 31.2, 47};
    const Shape tube = inside({{middle - axis * 99.0, middle + axis * 99.0, 6}});
    const Shape cut = [&, normal = normal, half = half](const Vec3& at) {
      return tube(at) && std::abs(dot(at - middle, normal)) < half;
    };
    for (const Analysis& analysis : as_mask_and_scan(context(), kBlock, cut))
      expect_one_branch(analysis, 2 * half / dot(axis, normal), 12);
  }
  const Shape short_piece = [](const Vec3& at) {
    return std::hypot(at.x - 35.7, at.y - 31.2) < 12 && std::abs(at.z - 47.5) < 17;
  };
  expect_one_branch(analyze_mask(context(), mask_of_shape(kBlock, short_piece)), 34, 24);
}

TEST_P(RealLumens, ACurvedVesselRunsToItsFaces) {
  const Shape quarter_turn = [](const Vec3& at) {
    return at.x > 7.5 && at.z > 7.5 && std::hypot(std::hypot(at.x - 7.5, at.z - 7.5) - 48, at.y - 31.2) < 8;
  };
  for (const Analysis& analysis : as_mask_and_scan(context(), kBlock, quarter_turn))
    EXPECT_NEAR(analysis.graph.total_length(), 75.4, 1.5);
}

TEST_P(RealLumens, ASideBranchNearATrunksEndStays) {
  const Shape branch = inside({{{20.2, 30.3, 62}, {62, 30.3, 62}, 2}});
  const Shape lumen = [&](const Vec3& at) {
    return branch(at) || (std::hypot(at.x - 20.2, at.y - 30.3) < 11 && at.z > 5.5 && at.z < 81.5);
  };
  const Analysis analysis = analyze_mask(context(), mask_of_shape(kBlock, lumen));
  EXPECT_EQ(analysis.graph.branches.size(), 3U);
  EXPECT_NEAR(analysis.graph.total_length(), 76 + 41.8, 3);
}

TEST_P(RealLumens, ADrawingWithEvenStepsIsNoCopy) {
  const Shape stepped = [](const Vec3& at) {
    return std::hypot(at.x - 35.7, at.y - 31.2) <
               (at.z > 39.5 && at.z < 49.5 ? 3 : 7 - std::floor(at.z / 10) / 5) &&
           at.z > 9.5 && at.z < 79.5;
  };
  EXPECT_NEAR(
      analyze_mask(context(), mask_of_shape(kBlock, stepped)).measures.branches.at(0).narrowing.value_or(0),
      50, 8);
}

TEST_P(RealLumens, CroppingChangesNothing) {
  const Image capped = tube_mask(kBlock, {{{30.2, 30.3, 20}, {30.2, 30.3, 70}, 5.6}});
  expect_one_branch(analyze_mask(context(), crop(capped, {25, 25, 15}, {36, 36, 76})), 50, 11.2);

  const Vec3 shallow = normalized(Vec3{1, 0, 0.45});
  const Image endless = tube_mask(kBlock, {{kMiddle - shallow * 99.0, kMiddle + shallow * 99.0, 4}});
  expect_one_branch(analyze_mask(context(), crop(endless, {0, 0, 39}, {72, 64, 57})), 18 / shallow.z, 8);
}

TEST_P(RealLumens, ThinBranchesMeetTheirTrunkOnItsAxis) {
  const auto on_axis = [](double z) { return Vec3{24.2, 24.7, z}; };
  const Tubes tubes{{on_axis(-50), on_axis(150), 14},
                    {on_axis(30), on_axis(30) + Vec3{38, 0, 0}, 2.5},
                    {on_axis(40), on_axis(40) + Vec3{38, 0, 0}, 2.5},
                    {on_axis(52), on_axis(52) + Vec3{0, 33, 25}, 2}};
  for (const Analysis& analysis : as_mask_and_scan(context(), kBlock, inside(tubes))) {
    EXPECT_EQ(analysis.graph.branches.size(), 7U);
    std::vector<double> heights;
    for (const JunctionMeasures& junction : analysis.measures.junctions) {
      const Vec3& place = analysis.graph.nodes[junction.node].position;
      EXPECT_LT(distance(place, on_axis(place.z)), 0.5);
      heights.push_back(place.z);
    }
    using testing::DoubleNear;
    EXPECT_THAT(heights,
                testing::UnorderedElementsAre(DoubleNear(30, 1), DoubleNear(40, 1), DoubleNear(52, 1.5)));
    for (const BranchMeasures& branch : analysis.measures.branches)
      EXPECT_LT(branch.tortuosity.value_or(2), 1.005);
  }
}

TEST_P(RealLumens, ACopyOnAFinerGridMeasuresAsItsOriginal) {
  const Vec3 fork{20.3, 14.2, 18};
  const Geometry coarse{.size = {40, 30, 40}};
  const Image original =
      tube_mask(coarse, {{fork, {14, 8, 4}, 2.2}, {fork, {6, 24, 35}, 1.6}, {fork, {35, 20, 33}, 1.4}});
  const Analysis expected = analyze_mask(context(), original);
  for (const Vec3& factors : {Vec3{3, 3, 3}, Vec3{2.4, 2.4, 2.4}, Vec3{1, 1, 4}}) {
    const Vec3 spacing = Vec3{1, 1, 1} / factors;
    const Geometry fine{.size = (coarse.size.as<double>() * factors).as<Index>(),
                        .spacing = spacing,
                        .origin = (spacing - Vec3{1, 1, 1}) / 2.0};
    const Analysis copied = analyze_mask(
        context(), mask_of_shape(fine, [&](const Vec3& at) {
          return original.data<std::uint8_t>()[(std::lround(at.z) * 30 + std::lround(at.y)) * 40 +
                                               std::lround(at.x)] != 0;
        }));
    EXPECT_EQ(copied.graph.branches.size(), 3U);
    EXPECT_LT(largest_gap(copied.graph, expected.graph), 0.6);
    EXPECT_NEAR(copied.measures.total_volume, expected.measures.total_volume,
                0.03 * expected.measures.total_volume);
    EXPECT_THAT(copied.measures.branches, testing::Each(testing::Field(&BranchMeasures::narrowing, 0)));
    EXPECT_EQ(copied.mask.geometry().size, fine.size);
  }
}

TEST_P(RealLumens, APorousMassIsNotOneJunction) {
  const Image specks = random_mask({.size = {40, 40, 40}}, 0.3, 2);
  const auto* speck = specks.data<std::uint8_t>();
  const Graph graph =
      analyze_mask(context(), make_image<std::uint8_t>(specks.geometry(),
                                                       [&](Index, Index, Index) { return *speck++ != 0; }))
          .graph;
  EXPECT_LT(std::ranges::max(graph.degrees()), std::ssize(graph.branches) / 10);
}

TEST_P(RealLumens, AGivenMaskThatIsTooWideIsFittedOnItsScan) {
  const Vec3 fork{35.3, 30.2, 45};
  const auto tubes = [&](double more) {
    return Tubes{
        {fork, {30, 24, 8}, 4 + more}, {fork, {10, 50, 85}, 3 + more}, {fork, {62, 36, 80}, 2 + more}};
  };
  const Image bright = tube_scan(kBlock, tubes(0), 15);
  const float* value = bright.data<float>();
  const Image dark = make_image<float>(kBlock, [&](Index, Index, Index) { return 900 - *value++; });
  for (const Image& scan : {bright, dark}) {
    const Analysis fitted = analyze(context(), scan, {.mask = tube_mask(kBlock, tubes(1))});
    std::vector<double> radii;
    for (const Branch& branch : fitted.graph.branches) radii.push_back(branch.mean_diameter() / 2);
    using testing::DoubleNear;
    EXPECT_THAT(radii,
                testing::UnorderedElementsAre(DoubleNear(4, 0.1), DoubleNear(3, 0.1), DoubleNear(2, 0.1)));
    EXPECT_EQ(share_in(fitted.mask, inside(tubes(0.9))), 1);
  }
}

}  // namespace tubula::test::real_lumens_test
