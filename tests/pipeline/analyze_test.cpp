#include "tubula/pipeline/analyze.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/phantom/tree.hpp"
#include "tubula/score/score.hpp"

namespace tubula::test::analyze_test {

const Geometry kBox{.size = {81, 72, 50}, .spacing = {0.5, 0.5, 0.7}};
const Tubes kFork{
    {{5, 6, 6}, {19, 17, 16}, 2}, {{19, 17, 16}, {34, 19, 27}, 1.5}, {{19, 17, 16}, {22, 30, 22}, 0.7}};

/// A host float image with each voxel replaced by `change(value, position)`.
template <class Change>
Image changed(const Image& image, const Change& change) {
  const float* value = image.data<float>();
  return make_image<float>(image.geometry(), [&](Index x, Index y, Index z) {
    return change(*value++, image.geometry().index_to_world(Index3{x, y, z}.as<double>()));
  });
}

TUBULA_BACKEND_SUITE(AnalyzeTrees, both_devices());

TEST_P(AnalyzeTrees, MeetTheirTargetsInNoise) {
  for (std::uint64_t seed = 100; seed < 110; ++seed) {
    SCOPED_TRACE(seed);
    const Phantom phantom = tree_phantom(context(), {.seed = seed});
    const Analysis analysis = analyze(context(), phantom.image);
    const GraphScore score = score_graphs(analysis.graph, phantom.graph);
    EXPECT_GE(score.overlap, 0.98);
    EXPECT_LE(score.mean_distance.value_or(1), 0.06);
    EXPECT_LE(score.radius_error.value_or(1), 0.07);
    EXPECT_NEAR(score.length_ratio.value_or(0), 1, 0.03);
    EXPECT_EQ(score.result_branches, score.true_branches);
    EXPECT_GE(score_masks(context(), analysis.mask, phantom.mask).dice, 0.93);
  }
}

TEST_P(AnalyzeTrees, MeetTheirTargetsAmongBoneAndLesions) {
  for (std::uint64_t seed = 100; seed < 110; ++seed) {
    SCOPED_TRACE(seed);
    const Phantom phantom = tree_phantom(
        context(), {.seed = seed, .contrast_to_noise = 6, .ramp = true, .bone = true, .lesions = 8});
    const Analysis analysis = analyze(context(), phantom.image);
    const GraphScore score = score_graphs(analysis.graph, phantom.graph);
    EXPECT_GE(score.overlap, 0.95);
    EXPECT_LE(score.mean_distance.value_or(1), 0.10);
    EXPECT_NEAR(static_cast<double>(score.result_branches) / static_cast<double>(score.true_branches), 1,
                0.15);
    EXPECT_GE(score_masks(context(), analysis.mask, phantom.mask).dice, 0.85);
  }
}

TEST_P(AnalyzeTrees, AreDenoisedOnlyWhereNoiseWouldHideThem) {
  const auto denoised = [](const Analysis& analysis) {
    return analysis.settings.value_or(AnalyzeOptions{}).denoise;
  };
  const Phantom noisy =
      tree_phantom(context(), {.seed = 100, .size = {128, 128, 84}, .contrast_to_noise = 1.5});
  const Analysis automatic = analyze(context(), noisy.image);
  EXPECT_EQ(denoised(automatic), true);
  const double overlap = score_graphs(automatic.graph, noisy.graph).overlap;
  EXPECT_GT(overlap, 0.85);
  EXPECT_GT(
      overlap,
      score_graphs(analyze(context(), noisy.image, {.denoise = false}).graph, noisy.graph).overlap + 0.05);

  const Image clear = tube_scan(kBox, kFork, 30);
  EXPECT_EQ(denoised(analyze(context(), clear)), false);
  const Analysis asked = analyze(context(), clear, {.denoise = true});
  EXPECT_EQ(denoised(asked), true);
  EXPECT_EQ(asked.graph.branches.size(), 3U);
}

TEST_P(AnalyzeTrees, MatchOneCpuThreadAndStayWithinTheirMemory) {
  const Image image = tree_phantom(Context(), {.seed = 7}).image;
  const Analysis expected = analyze(Context({.threads = 1}), image);
  const Analysis analysis = analyze(context(), image);
  const bool exact = context().device() == Device::cpu;
  ASSERT_EQ(analysis.graph.branches.size(), expected.graph.branches.size());
  EXPECT_LE(largest_gap(analysis.graph, expected.graph), exact ? 1e-9 : 0.1);
  EXPECT_GE(score_masks(context(), analysis.mask, expected.mask).dice, exact ? 1 : 0.998);
  EXPECT_LE(context().peak_memory() + image.byte_count(), 24U * image.geometry().voxel_count());
}

TUBULA_BACKEND_SUITE(Analyze, every_backend());

TEST_P(Analyze, MeasuresAForkWithAndWithoutNoise) {
  for (const double noise : {0.0, 30.0}) {
    const Graph graph = analyze(context(), tube_scan(kBox, kFork, noise)).graph;
    ASSERT_EQ(graph.branches.size(), 3U);
    for (const Tube& tube : kFork) {
      const Branch& branch = *std::ranges::min_element(graph.branches, {}, [&](const Branch& candidate) {
        return distance_to_axes(candidate.points[candidate.points.size() / 2], {tube});
      });
      EXPECT_NEAR(branch.length(), distance(tube.from, tube.to), 0.6);
      EXPECT_NEAR(branch.mean_diameter(), 2 * tube.radius, 0.1);
    }
  }
}

TEST_P(Analyze, FindsAnAortaBesideAOneMillimetreArtery) {
  const Tubes tubes{{{30, 34, -20}, {38, 30, 120}, 13}, {{34, 32, 40}, {80, 50, 52}, 0.5}};
  const Graph graph =
      analyze(context(), tube_scan({.size = {150, 110, 110}, .spacing = {0.6, 0.6, 0.8}}, tubes, 15)).graph;
  ASSERT_EQ(graph.branches.size(), 3U);
  std::vector<double> diameters;
  for (const Branch& branch : graph.branches) diameters.push_back(branch.mean_diameter());
  EXPECT_THAT(diameters,
              testing::UnorderedElementsAre(testing::DoubleNear(26, 0.3), testing::DoubleNear(26, 0.3),
                                            testing::DoubleNear(1, 0.2)));
}

TEST_P(Analyze, FindsAFlattenedVeinAndGivesTheRadiusOfItsArea) {
  for (const double width : {1.5, 4.0}) {
    // Squeezing the voxels makes the round tube's section an ellipse of 1.8 to 1.
    const Image round = tube_scan({.size = {90, 44, 36}, .spacing = {0.5, 0.5, 0.9}},
                                  {{{6, 10, 16}, {39, 12, 16}, width}}, 15);
    const Graph graph =
        analyze(context(), round.with_geometry({.size = {90, 44, 36}, .spacing = {0.5, 0.5, 0.5}})).graph;
    ASSERT_EQ(graph.branches.size(), 1U);
    EXPECT_NEAR(graph.branches[0].mean_diameter(), 2 * width / std::sqrt(1.8), 0.15);
  }
}

TEST_P(Analyze, KeepsALoopInTwoAndThreeDimensions) {
  for (const bool solid : {true, false}) {
    const Geometry geometry{.size = {70, 64, solid ? 40 : 1}};
    const Vec3 centre{27, 31, solid ? 20.0 : 0.0};
    Tubes tubes = ring(centre, 18, 2.5, solid ? 0.5 : 0);
    tubes.push_back({centre + Vec3{18, 0, 0}, centre + Vec3{37, 4, 0}, 2});
    const Graph graph = analyze(context(), tube_scan(geometry, tubes, 20)).graph;
    EXPECT_THAT(graph.degrees(), testing::UnorderedElementsAre(1, 3));
    EXPECT_EQ(loop_count(graph), 1);
    EXPECT_NEAR(graph.total_length(), 113.0 + 19.4, 1.5);
  }
}

TEST_P(Analyze, FindsNothingInNoiseRampsBallsOrPlates) {
  const Image noise = tube_scan(kBox, {}, 30);
  const std::vector<Image> images{
      noise,
      tube_scan(kBox, {}, 0),
      tube_scan({.size = {300, 300, 1}}, {}, 30),
      tube_scan({.size = {1, 1, 1}}, {}, 0),
      changed(noise,
              [](float, const Vec3& at) {
                return dot(at, Vec3{3, 5, 7});
              }),
      tube_scan(kBox, {{{10, 10, 10}, {10, 10, 10}, 1.5}, {{25, 20, 20}, {25, 20, 20}, 6}}, 30),
      changed(noise, [](float value, const Vec3& at) {
        return value + (std::abs(norm(at) - 30) < 1 && at.z < 20 ? 600 : 0);
      })};
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Analysis analysis = analyze(context(), images[i]);
    EXPECT_EQ(analysis.graph.branches.size(), 0U) << "image " << i;
    EXPECT_THAT(values_of<std::uint8_t>(context(), analysis.mask), testing::Each(0)) << "image " << i;
    EXPECT_EQ(analysis.warnings.size(), 1U);
  }
}

TEST_P(Analyze, IsBlindToGainOffsetAndPolarity) {
  const Image scan = tube_scan(kBox, kFork, 30);
  const Graph expected = analyze(context(), scan).graph;
  for (const double gain : {1e-6, -1.0, 1e5}) {
    const Image other = changed(scan, [&](float value, const Vec3&) { return gain * (value + 2000); });
    EXPECT_LT(largest_gap(analyze(context(), other, {.dark = gain < 0}).graph, expected), 0.1) << gain;
  }
}

TEST_P(Analyze, LeavesOutTubularBoneInACtUnlessTheCeilingIsRaised) {
  const Tube bone{{4, 28, 5}, {36, 30, 8}, 1.5};
  const Image ct = changed(tube_scan(kBox, kFork, 10), [&](float value, const Vec3& at) {
    return at.y < 1.5 ? -1000 : distance_to_axes(at, {bone}) < bone.radius ? 1000 : value - 60;
  });
  const Analysis analysis = analyze(context(), ct);
  EXPECT_EQ(analysis.graph.branches.size(), 3U);
  EXPECT_THAT(analysis.settings.value_or(AnalyzeOptions{}).ceiling,
              testing::Optional(testing::AllOf(testing::Gt(340), testing::Lt(900))));
  EXPECT_EQ(analyze(context(), ct, {.ceiling = 2000}).graph.branches.size(), 4U);
}

TEST_P(Analyze, RepeatsItselfFromItsRecordedSettingsAndObeysOthers) {
  const Image scan = tube_scan(kBox, kFork, 30);
  const Analysis analysis = analyze(context(), scan);
  const AnalyzeOptions settings = analysis.settings.value_or(AnalyzeOptions{});
  EXPECT_NEAR(settings.high_contrast.value_or(0), 100, 10);
  EXPECT_LT(largest_gap(analyze(context(), scan, settings).graph, analysis.graph), 1e-9);
  EXPECT_EQ(analyze(context(), scan, {.high_contrast = 400}).graph.branches.size(), 0U);
  // The thin branch is dimmed by blur, and too thin for the larger scales.
  EXPECT_EQ(analyze(context(), scan, {.low_contrast = 270}).graph.branches.size(), 1U);
  EXPECT_EQ(analyze(context(), scan, {.sigmas = {2, 1.4}}).graph.branches.size(), 1U);
}

TEST_P(Analyze, ReturnsTheMaskOnTheGridOfAFlippedFile) {
  const Image scan = tube_scan(kBox, kFork, 30);
  const Analysis expected = analyze(context(), scan);
  const std::vector<Image> scans = every_storage_order(scan);
  const std::vector<Image> masks = every_storage_order(expected.mask);
  for (const int order : {5, 20, 47}) {
    const Analysis analysis = analyze(context(), scans[order]);
    EXPECT_LT(largest_gap(analysis.graph, expected.graph), 1e-3);
    EXPECT_EQ(score_masks(context(), analysis.mask, masks[order]).dice, 1);
  }
}

TEST(AnalyzeOptions, NonsenseIsAUsageError) {
  const Image image({.size = {8, 8, 8}}, PixelType::uint8);
  for (const AnalyzeOptions& options : std::vector<AnalyzeOptions>{{.sigmas = {1, 0}},
                                                                   {.sigmas = {1e9}},
                                                                   {.low_contrast = -1},
                                                                   {.low_contrast = 5, .high_contrast = 4},
                                                                   {.ceiling = NAN},
                                                                   {.dark = true, .floor = 1}}) {
    EXPECT_THAT([&] { analyze(Context(), image, options); },
                testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::usage)));
  }
  EXPECT_THROW(analyze(Context(), Image()), Error);
  EXPECT_THROW(analyze_mask(Context(), Image()), Error);
}

TEST_P(Analyze, KeepsTheShortTrunkOfAWideVessel) {
  const Tube side{{30, 30, 38}, {62, 30, 38}, 2.5};
  for (const auto& [start, end] : {std::pair(22.0, 22.0), std::pair(-30.0, 0.0)}) {
    const Geometry geometry{.size = {70, 60, 100}, .origin = {0, 0, start < 0 ? 20.0 : 0.0}};
    const Graph graph =
        analyze(context(), tube_scan(geometry, {{{30, 30, start}, {30, 30, 85}, 10}, side}, 20)).graph;
    EXPECT_EQ(graph.branches.size(), 3U);
    EXPECT_NEAR(graph.total_length(), 32 + 85 - std::max(end, geometry.origin.z), 3);
  }
}

TEST_P(Analyze, FindsNothingInPicturesOfNoise) {
  for (unsigned seed = 0; seed < 6; ++seed)
    EXPECT_THAT(analyze(context(), tube_scan({.size = {300, 300, 1}}, {}, 30, seed)).graph.branches,
                testing::IsEmpty());
}

TEST_P(Analyze, FindsAnAortaInAThinSlab) {
  const Image scan = tube_scan({.size = {80, 80, 36}}, {{{38, 40, -40}, {43, 41, 80}, 12}}, 30);
  const Graph graph = analyze(context(), scan).graph;
  ASSERT_EQ(graph.branches.size(), 1U);
  EXPECT_NEAR(graph.total_length(), 35, 1);
}

TEST_P(Analyze, TellsBoneFromBloodInACropOfACtWithoutAir) {
  const Geometry geometry{.size = {56, 56, 60}, .spacing = {0.5, 0.5, 0.5}};
  const Tube artery{{10, 10, -9}, {11, 10, 40}, 2.5};
  const Image scan = changed(tube_scan(geometry, {artery}, 20), [](float value, const Vec3& place) {
    return value - 60 + (std::hypot(place.x - 20, place.y - 20) < 3 ? 960.0F : 0.0F);
  });
  const Graph graph = analyze(context(), scan).graph;
  ASSERT_EQ(graph.branches.size(), 1U);
  EXPECT_LT(distance_to_axes(graph.nodes[0].position, {artery}), 0.3);
}

}  // namespace tubula::test::analyze_test
