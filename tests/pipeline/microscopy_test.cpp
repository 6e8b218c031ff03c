#include <gmock/gmock.h>

#include <cmath>

#include "support/backends.hpp"
#include "support/drawn_scans.hpp"
#include "support/masks.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::microscopy_test {

const Geometry kStack{.size = {160, 150, 18}, .spacing = {1, 1, 4}};
const Tubes kWide{{{-10, 30, 20}, {170, 45, 20}, 14}};
const Tubes kThin{
    {{10, 90, 52}, {150, 100, 52}, 4}, {{80, 95, 52}, {90, 145, 44}, 4}, {{5, 125, 16}, {60, 135, 16}, 4}};

Shape within(const Tubes& tubes, double margin) {
  return [=](const Vec3& at) { return distance_to_axes(at, tubes) < tubes[0].radius + margin; };
}

/// The light fades with depth, and blood cells throw shadows of this depth.
Image stack(double shadows) {
  const Shape wide = within(kWide, 0);
  const Shape thin = within(kThin, 0);
  return scene(
      kStack,
      [&](const Vec3& at) {
        const double lit = 1 - shadows * (0.5 + 0.5 * std::sin(0.7 * at.x + 0.4 * at.y));
        return (6 + (wide(at) || thin(at) ? 200 * lit : 0)) * std::exp(-at.z / 60);
      },
      1);
}

Preset preset_of(const Analysis& analysis) {
  return analysis.settings.value_or(AnalyzeOptions{}).preset;
}

TUBULA_BACKEND_SUITE(Microscopy, both_devices());

TEST_P(Microscopy, IsRecognisedAndHoldsShadowedAndDeepVessels) {
  const Analysis analysis = analyze(context(), stack(0.7));
  EXPECT_EQ(preset_of(analysis), Preset::microscopy);
  EXPECT_GT(share_in(analysis.mask, within(kWide, 0)), 0.97);
  EXPECT_GT(share_in(analysis.mask, within(kThin, 0)), 0.97);
  EXPECT_EQ(
      share_in(analysis.mask, [](const Vec3& at) { return !within(kWide, 6)(at) && !within(kThin, 6)(at); }),
      0);
  EXPECT_EQ(analysis.measures.components, 3);
  EXPECT_EQ(betti_numbers(analysis.mask)[0], 3);
  const Analysis again = analyze(context(), stack(0.7), analysis.settings.value_or(AnalyzeOptions{}));
  EXPECT_LT(largest_gap(again.graph, analysis.graph), 0.01);
}

TEST_P(Microscopy, IsNotTakenForSmoothVesselsInThickSlices) {
  EXPECT_EQ(preset_of(analyze(context(), stack(0))), Preset::angio);
  const Shape vessels = within(kThin, 0);
  const Image body = scene(
      kStack,
      [&](const Vec3& at) { return vessels(at)                              ? 900
                                   : std::hypot(at.x - 80, at.y - 100) < 40 ? 300
                                                                            : 20; },
      8);
  EXPECT_EQ(preset_of(analyze(context(), body)), Preset::angio);
}

TEST_P(Microscopy, FindsNothingInNoiseOrBelowTheContrastAskedFor) {
  EXPECT_THAT(analyze(context(), tube_scan(kStack, {}, 30), {.preset = Preset::microscopy}).graph.branches,
              testing::IsEmpty());
  EXPECT_THAT(
      analyze(context(), stack(0.7), {.preset = Preset::microscopy, .low_contrast = 300}).graph.branches,
      testing::IsEmpty());
  EXPECT_THROW(analyze(context(), stack(0.7), {.preset = Preset::microscopy, .ceiling = 300}), Error);
}

}  // namespace tubula::test::microscopy_test
