#include <algorithm>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/score/score.hpp"

namespace tubula::test::liver_test {

TUBULA_BACKEND_SUITE(Liver, both_devices());

const Vec3 kCentre{45, 42, 36};
const Vec3 kHalfAxes{40, 36, 30};
// Two trees of three branches, of which one enters from outside.
const Tubes kPortal{
    {{0, 42, 28}, {38, 40, 28}, 4}, {{38, 40, 28}, {66, 24, 30}, 2.5}, {{38, 40, 28}, {62, 58, 22}, 2}};
const Tubes kHepatic{
    {{22, 46, 48}, {44, 44, 50}, 3}, {{44, 44, 50}, {66, 36, 48}, 2}, {{44, 44, 50}, {56, 62, 46}, 2}};

/// How far inside the organ a point is, roughly.
double depth_at(const Vec3& point) {
  return (1 - norm((point - kCentre) / kHalfAxes)) * 33;
}

struct Scan {
  Image image;
  Image organ;  ///< Drawn 1.5 mm too wide.
  Image truth;
};

/// The organ drifts in brightness, holds three lesions, and borders on fat and on something bright.
Scan liver_scan(const Vec3& spacing, double contrast, double noise) {
  const Geometry geometry{.size = (Vec3{92, 86, 72} / spacing).as<Index>(), .spacing = spacing};
  Tubes tubes = kPortal;
  tubes.insert(tubes.end(), kHepatic.begin(), kHepatic.end());
  const Image vessels = tube_scan(geometry, tubes, 0);
  const float* filled = vessels.data<float>();
  std::mt19937 random(5);
  std::normal_distribution<double> normal;
  Scan scan{.truth = tube_mask(geometry, tubes)};
  std::uint8_t* truth = scan.truth.data<std::uint8_t>();
  scan.image = make_image<float>(geometry, [&](Index x, Index y, Index z) {
    const Vec3 point = Index3{x, y, z}.as<double>() * spacing;
    double share = (*filled++ - 100) / 300;
    if (depth_at(point) < 0) share = point.y < 25 ? 1.5 : -3;
    if (distance(point, {30, 24, 38}) < 6) share = 1;
    if (distance(point, {52, 40, 16}) < 4) share = 6;
    if (distance(point, {30, 60, 34}) < 8) share = -1;
    *truth++ &= depth_at(point) > 0 ? 1 : 0;
    return 90 + contrast * (share + point.x / 150) + noise * normal(random);
  });
  scan.organ = make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
    return depth_at(Index3{x, y, z}.as<double>() * spacing) > -1.5;
  });
  return scan;
}

double farthest_from(const Graph& graph, const Tubes& tubes) {
  double farthest = 0;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points) farthest = std::max(farthest, distance_to_axes(point, tubes));
  }
  return farthest;
}

TEST_P(Liver, FindsTheTreesAndNothingElse) {
  struct Case {
    Vec3 spacing;
    double contrast;
    double noise;
    bool denoise;
  };
  Tubes tubes = kPortal;
  tubes.insert(tubes.end(), kHepatic.begin(), kHepatic.end());
  for (const auto& [spacing, contrast, noise, denoise] : {Case{{0.8, 0.8, 1}, 50, 20, false},
                                                          {{0.9, 0.9, 2.5}, 300, 20, false},
                                                          {{1.2, 1.2, 1.2}, 0.5, 0, false},
                                                          {{1.1, 1.1, 1.5}, -60, 15, true}}) {
    SCOPED_TRACE(contrast);
    const Scan scan = liver_scan(spacing, contrast, noise);
    const Analysis found =
        analyze(context(), scan.image,
                {.preset = Preset::liver, .within = scan.organ, .dark = contrast < 0, .denoise = denoise});
    EXPECT_GT(score_masks(context(), found.mask, scan.truth).dice, 0.85);
    EXPECT_EQ(found.graph.branches.size(), 6);
    EXPECT_LT(farthest_from(found.graph, tubes), 2.5);
    EXPECT_NEAR(found.examined, 4.19 * 40 * 36 * 30 * std::pow(1 + 1.5 / 33, 3), 3000);
    EXPECT_LT(*found.settings->low_contrast, std::abs(contrast) / 2);
  }
}

TEST_P(Liver, KeepsOnlyTheSeededTree) {
  const Scan scan = liver_scan({1.2, 1.2, 1.5}, 80, 12);
  const Analysis found = analyze(context(), scan.image,
                                 {.preset = Preset::liver, .within = scan.organ, .seeds = {{30, 45, 49}}});
  EXPECT_EQ(found.graph.branches.size(), 3);
  EXPECT_LT(farthest_from(found.graph, kHepatic), 2.5);
  EXPECT_GT(score_masks(context(), found.mask, tube_mask(scan.image.geometry(), kHepatic)).dice, 0.8);
}

TEST_P(Liver, FindsNothingInPlainTissue) {
  const Geometry geometry{.size = {60, 60, 40}};
  const Image everywhere = make_image<std::uint8_t>(geometry, [](Index, Index, Index) { return 1; });
  for (const double noise : {0, 20}) {
    const Analysis found =
        analyze(context(), tube_scan(geometry, {}, noise), {.preset = Preset::liver, .within = everywhere});
    EXPECT_TRUE(found.graph.branches.empty());
    EXPECT_EQ(found.warnings.size(), 1);
  }
}

}  // namespace tubula::test::liver_test
