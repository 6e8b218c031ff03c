// `analyze` on drawn CTs, and on other ways to store them.

#include <gmock/gmock.h>

#include <cmath>

#include "support/backends.hpp"
#include "support/drawn_scans.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::ct_test {

using testing::HasSubstr;

const Geometry kNeck{.size = {90, 80, 80}, .spacing = {0.6, 0.6, 0.6}};

double from_artery(const Vec3& at) {
  return std::hypot(at.x - 36, at.y - 26 - 2 * std::sin(at.z / 8));
}
bool in_artery(const Vec3& at) {
  return from_artery(at) < 2.4;
}
bool in_vein(const Vec3& at) {
  return std::hypot(at.x - 13, at.y - 30) < 5.5;
}
bool in_skull(const Vec3& at) {
  return std::abs(at.z - 24) < 8 && at.x > 24 && at.y > 14 && from_artery(at) > 2.9;
}
bool in_lead(const Vec3& at) {
  return std::hypot(at.x - 27, at.y - 4) < 1.5;
}

/// An artery through a bony canal, the vein of injection, and a lead in the air that is as bright as blood.
Image neck() {
  return scene(
      kNeck,
      [](const Vec3& at) {
        if (at.y < 12) return in_lead(at) ? 380 : -1000;
        return in_artery(at) ? 380 : in_vein(at) ? 1500 : in_skull(at) ? 1100 : 40;
      },
      12);
}

TUBULA_BACKEND_SUITE(Ct, both_devices());

TEST_P(Ct, HoldsAllBloodAndNeitherBoneNorLeads) {
  const Analysis analysis = analyze(context(), neck());
  EXPECT_EQ(analysis.graph.branches.size(), 2U);
  EXPECT_GT(share_in(analysis.mask, in_artery), 0.9);
  EXPECT_GT(share_in(analysis.mask, in_vein), 0.9);
  EXPECT_LT(share_in(analysis.mask, in_skull), 0.01);
  EXPECT_EQ(share_in(analysis.mask, in_lead), 0);
}

TEST_P(Ct, IsTheSameWhenPaddedOrStoredWithoutItsIntercept) {
  const Image plain = neck();
  const Analysis expected = analyze(context(), plain);
  const auto ceiling = [](const Analysis& of) {
    return of.settings.value_or(AnalyzeOptions{}).ceiling.value_or(0);
  };
  for (const float value : {0.0F, -1024.0F, -3024.0F}) {
    const Analysis padded = analyze(context(), framed(plain, {12, 7, 3}, value));
    EXPECT_LT(largest_gap(padded.graph, expected.graph), 0.01) << value;
    EXPECT_NEAR(padded.measures.density.value_or(0), expected.measures.density.value_or(1), 1e-4);
    EXPECT_NEAR(
        share_in(padded.mask, [](const Vec3& at) { return in_vein(at) && at.z > -0.1 && at.z < 47.5; }),
        share_in(expected.mask, in_vein), 0.01);
  }
  const float* value = plain.data<float>();
  const Image unsigned_ct = make_image<float>(kNeck, [&](Index, Index, Index) { return *value++ + 1024; });
  const Analysis stored = analyze(context(), unsigned_ct);
  EXPECT_LT(largest_gap(stored.graph, expected.graph), 0.1);
  EXPECT_NEAR(ceiling(stored), ceiling(expected) + 1024, 1);
  EXPECT_LT(largest_gap(analyze(context(), unsigned_ct, stored.settings.value_or(AnalyzeOptions{})).graph,
                        stored.graph),
            0.1);
}

TEST_P(Ct, WithoutContrastAgentShowsVesselsInTheLungAlone) {
  const Shape in_lung = [](const Vec3& at) { return std::hypot(at.x - 20, at.y - 28) < 2.5; };
  const Shape in_fat = [](const Vec3& at) { return std::hypot(at.x - 46, at.y - 28) < 2.5; };
  const Image chest = scene(
      kNeck,
      [&](const Vec3& at) {
        if (at.y < 9) return in_lead(at) ? 40 : -1000;
        return in_lung(at) || in_fat(at) ? 45 : std::hypot(at.x - 20, at.y - 28) < 14 ? -850 : -100;
      },
      12);
  const Analysis analysis = analyze(context(), chest);
  EXPECT_EQ(analysis.graph.branches.size(), 1U);
  EXPECT_GT(share_in(analysis.mask, in_lung), 0.9);
  EXPECT_THAT(analysis.warnings, testing::ElementsAre(HasSubstr("no contrast agent")));
  const Analysis asked = analyze(context(), chest, {.low_contrast = 50, .high_contrast = 80, .floor = 0});
  EXPECT_GT(share_in(asked.mask, in_fat), 0.9);
}

TEST_P(Ct, InACropWithPaddedCornersKeepsTheVesselsOfTheLung) {
  const Shape vessel = [](const Vec3& at) { return std::hypot(at.x - 22, at.y - 24) < 2; };
  const Image crop = scene(
      kNeck, [&](const Vec3& at) { return vessel(at)  ? 300
                                          : at.x > 42 ? 40
                                                      : -850; }, 12);
  const float* value = crop.data<float>();
  const Image turned = make_image<float>(kNeck, [&](Index x, Index y, Index) {
    const float scanned = *value++;
    return 5 * x + y < 90 || 5 * y - x < 20 || 5 * y - x > 320 ? -1024 : scanned;
  });
  EXPECT_GT(share_in(analyze(context(), turned).mask, vessel), 0.9);
}

TEST_P(Ct, IsKnownToBeEnhancedByThinOrVeryBrightVesselsAndByThoseOutsideTheRegion) {
  const auto with = [](double radius, double blood, double noise) {
    return scene(
        kNeck,
        [=](const Vec3& at) {
          const bool is_blood = from_artery(at) < radius || (radius == 1.1 && in_vein(at));
          return at.y < 12 ? -1000 : is_blood ? blood : 40;
        },
        noise);
  };
  for (const Image& scan : {with(1, 350, 12), with(3, 1000, 12), with(3, 350, 0)})
    EXPECT_NEAR(analyze(context(), scan).graph.total_length(), 48, 2);
  const Image left = make_image<std::uint8_t>(kNeck, [](Index x, Index, Index) { return x > 45; });
  const Analysis inside = analyze(context(), with(1.1, 350, 12), {.within = left});
  EXPECT_NEAR(inside.graph.total_length(), 48, 2);
}

TEST_P(Ct, InCoarseVoxelsHoldsAFaintAortaAndNoRibs) {
  const Shape aorta = [](const Vec3& at) { return std::hypot(at.x - 70, at.y - 80) < 12; };
  const Shape ribs = [](const Vec3& at) {
    return std::hypot((at.y - 130) / 4, (std::fmod(at.z, 28) - 14) / 8) < 1;
  };
  const Image chest = scene(
      {.size = {72, 72, 56}, .spacing = {2.1, 2.1, 2.1}},
      [&](const Vec3& at) {
        // Fat and muscle in turns bend the grey values far more than noise does.
        const double tissue = std::sin(at.x / 3) * std::sin(at.y / 3) * std::sin(at.z / 3) > 0 ? 50 : -100;
        return at.y < 20 ? -1000 : aorta(at) ? 190 : ribs(at) ? 300 : tissue;
      },
      5);
  const Analysis analysis = analyze(context(), chest);
  EXPECT_GT(share_in(analysis.mask, aorta), 0.85);
  EXPECT_LT(share_in(analysis.mask, ribs), 0.02);
}

TEST_P(Ct, IsNotWhatAnMrWithEvenTissueAt1000Is) {
  const Image mr = scene(
      kNeck, [](const Vec3& at) { return at.y < 12       ? 30
                                         : in_artery(at) ? 1900
                                                         : 1000; }, 12);
  EXPECT_FALSE(analyze(context(), mr).settings.value_or(AnalyzeOptions{}).ceiling);
}

TEST_P(Ct, HoldsAnAortaInAStent) {
  const auto from_axis = [](const Vec3& at) { return std::hypot(at.x - 16, at.y - 30); };
  const Shape aorta = [&](const Vec3& at) { return from_axis(at) < 11; };
  const Image chest = scene(
      kNeck,
      [&](const Vec3& at) {
        return at.y < 9 ? -1000 : in_artery(at) || aorta(at) ? 380 : from_axis(at) < 12 ? 1400 : 40;
      },
      12);
  const Analysis analysis = analyze(context(), chest);
  EXPECT_GT(share_in(analysis.mask, aorta), 0.8);
  EXPECT_LT(
      share_in(analysis.mask, [&](const Vec3& at) { return from_axis(at) > 12 && from_artery(at) > 3; }),
      0.005);
  EXPECT_EQ(analysis.graph.branches.size(), 2U);
}

TEST_P(Ct, NoiseInAClearedBackgroundHasNoVessels) {
  const Geometry grid{.size = {96, 96, 96}};
  const Image noise = tube_scan(grid, {}, 30);
  const float* value = noise.data<float>();
  const Image ball = make_image<float>(grid, [&](Index x, Index y, Index z) {
    return *value++ * (std::hypot(x - 48, y - 48, z - 48) < 34 ? 1.0F : 0.0F);
  });
  for (const Image& image : {ball, framed(tube_scan({.size = {40, 40, 40}}, {}, 30), {24, 24, 24}, 0)})
    EXPECT_THAT(analyze(context(), image).graph.branches, testing::IsEmpty());
}

TEST(Spacing, ThatNoScannerGivesIsRefusedByName) {
  for (const Vec3& spacing : {Vec3{880, 880, 1500}, Vec3{0.0005, 0.0005, 2}}) {
    const Image image({.size = {20, 20, 20}, .spacing = spacing}, PixelType::uint8);
    const auto refusal =
        testing::ThrowsMessage<Error>(testing::AllOf(HasSubstr("the spacing of"), HasSubstr("spacing")));
    EXPECT_THAT([&] { analyze(Context(), image); }, refusal);
    EXPECT_THAT([&] { analyze_mask(Context(), image); }, refusal);
  }
}

}  // namespace tubula::test::ct_test
