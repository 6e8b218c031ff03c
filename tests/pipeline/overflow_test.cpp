#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "support/backends.hpp"
#include "support/budgets.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/pipeline/ridges.hpp"
#include "tubula/score/score.hpp"

namespace tubula::test::overflow_test {

const Geometry kFlipped{.size = {90, 75, 51},
                        .spacing = {0.5, 0.5, 0.7},
                        .origin = {0, 37, 0},
                        .direction = {Vec3{1, 0, 0}, Vec3{0, -1, 0}, Vec3{0, 0, 1}}};
const Tubes kFork{
    {{8, 8, 8}, {22, 18, 17}, 4}, {{22, 18, 17}, {40, 20, 29}, 1.8}, {{22, 18, 17}, {25, 33, 24}, 0.8}};

void expect_alike(const Analysis& tiled, const Analysis& whole) {
  EXPECT_EQ(whole.graph.branches.size(), 3U);
  EXPECT_EQ(tiled.graph.branches.size(), 3U);
  EXPECT_LT(largest_gap(tiled.graph, whole.graph), 0.01);
  EXPECT_GT(score_masks(Context(), tiled.mask, whole.mask).dice, 0.999);
  EXPECT_EQ(tiled.device, whole.device);
}

TUBULA_BACKEND_SUITE(TiledChain, both_devices());

TEST_P(TiledChain, RidgesEqualTheWholeWithTheLeastMemoryThatTheErrorNames) {
  const Image scan = tube_scan(kFlipped, kFork, 15);
  const std::size_t least =
      least_memory_of(context().device(), [&](const Context& bounded) { ridges(bounded, scan); });
  EXPECT_LT(least, kFlipped.voxel_count());
  const Context bounded({.device = context().device(), .max_memory = least});
  const Ridges tiled = ridges(bounded, scan);
  const Ridges whole = ridges(context(), scan);
  EXPECT_EQ(tiled.candidates, whole.candidates);
  expect_alike(tiled.analysis, whole.analysis);
  EXPECT_GT(bounded.peak_memory(), least / 2);
  EXPECT_LE(bounded.peak_memory(), least);
}

TEST_P(TiledChain, ScansAndMasksEqualTheWholeWithSeveralWorkers) {
  const Context team = team_context({.device = context().device(), .max_memory = 3'000'000}, 1, 2);
  const Image scan = tube_scan(kFlipped, kFork, 15);
  expect_alike(analyze(team, scan), analyze(context(), scan));
  const Image mask = tube_mask(kFlipped, kFork);
  expect_alike(analyze_mask(team, mask), analyze_mask(context(), mask));
}

TEST_P(TiledChain, DiffusionRunsFirstInTilesToo) {
  const Context bounded({.device = context().device(), .max_memory = 4'000'000});
  const Image wide = tube_scan({.size = {900, 500, 1}}, {{{50, 60, 0}, {800, 400, 0}, 3}}, 40);
  const AnalyzeOptions options{.preset = Preset::angio, .denoise = true};
  const Analysis tiled = analyze(bounded, wide, options);
  ASSERT_EQ(tiled.graph.branches.size(), 1U);
  EXPECT_LT(largest_gap(tiled.graph, analyze(context(), wide, options).graph), 0.01);
}

TEST_P(TiledChain, TheLeastMemoryCountsDiffusionOnlyIfItWasAskedFor) {
  const Image scan = tube_scan({.size = {70, 40, 40}}, {{{6, 20, 20}, {64, 22, 19}, 2.5}}, 170);
  const Device device = context().device();
  const auto asked = [&](const Context& bounded) { return analyze(bounded, scan, {.denoise = true}); };
  EXPECT_EQ(asked(Context({device, 0, least_memory_of(device, asked)})).graph.branches.size(), 1U);
  const auto automatic = [&](const Context& bounded) { return analyze(bounded, scan); };
  EXPECT_THAT(automatic(Context({device, 0, least_memory_of(device, automatic)})).warnings,
              testing::Contains(testing::HasSubstr("was not denoised")));
}

TEST_P(TiledChain, ReportsProgressAndStopsWhenAsked) {
  const Image scan = tube_scan(kFlipped, kFork, 15);
  for (const std::size_t budget : {0, 2'000'000}) {
    double reached = 0;
    const auto progress = [&](std::string_view, double fraction) {
      EXPECT_GE(fraction, reached - 1e-9);
      reached = fraction;
      return fraction < 0.6;
    };
    EXPECT_THAT(
        [&] {
          analyze(Context({context().device(), 0, budget, progress}), scan);
        },
        testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::cancelled)));
    EXPECT_LT(reached, 0.8);
  }
}

}  // namespace tubula::test::overflow_test
