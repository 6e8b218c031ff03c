#include "tubula/enhance/ved.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "support/backends.hpp"
#include "support/noisy_tube.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula::test::ved_test {

using testing::HasSubstr;

const NoisyTube kSmallTube{{.size = {35, 19, 13}, .spacing = {0.39, 0.39, 0.6}}};

struct Statistics {
  double mean;
  double deviation;
};

/// Of the voxels whose distance from the tube's axis is in a range.
Statistics ring_of(const NoisyTube& tube, const std::vector<float>& values, double from, double to) {
  const Grid<const float> grid{values.data(), tube.geometry.size};
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (Index voxel = 0; voxel < grid.count(); ++voxel) {
    const double distance = tube.distance(grid.voxel(voxel));
    if (distance < from || distance >= to) continue;
    ++count;
    sum += values[voxel];
    squares += std::pow(values[voxel], 2);
  }
  return {sum / count, std::sqrt(squares / count - std::pow(sum / count, 2))};
}

struct TubeFigures {
  Statistics core;
  Statistics wall;
  Statistics outside;
  Statistics background;

  TubeFigures(const NoisyTube& tube, const std::vector<float>& values)
      : core(ring_of(tube, values, 0, 0.5)),
        wall(ring_of(tube, values, 0.9, 1.1)),
        outside(ring_of(tube, values, 1.4, 1.8)),
        background(ring_of(tube, values, 3, 1e9)) {}
};

std::vector<float> diffused(const Context& context, const Image& image, const VedOptions& options = {}) {
  return values_of<float>(context, ved(context, image, options).image);
}

double mean_of(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::string refusal(const VedOptions& options, const Geometry& geometry = kSmallTube.geometry) {
  try {
    ved(Context(), Image(geometry, PixelType::uint8), options);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::usage);
    return error.what();
  }
  return "accepted";
}

TUBULA_BACKEND_SUITE(Diffusion, both_devices());

TEST_P(Diffusion, TakesThePublishedSettings) {
  const Ved result = ved(context(), kSmallTube.image());
  EXPECT_EQ(result.steps, 20);
  EXPECT_EQ(result.refreshes, 20);
  EXPECT_DOUBLE_EQ(result.time_step, 0.001);
  ASSERT_EQ(result.sigmas.size(), 8);
  EXPECT_DOUBLE_EQ(result.sigmas[0], 0.2);
  EXPECT_NEAR(result.sigmas[4], 0.94, 1e-3);
  EXPECT_DOUBLE_EQ(result.sigmas[7], 3);
  EXPECT_EQ(result.image.device(), context().device());
}

TEST_P(Diffusion, QuietsATubeWithoutDimmingItAsAGaussianDoes) {
  const NoisyTube tube{{.size = {80, 56, 32}, .spacing = {0.39, 0.39, 0.6}}};
  const Image image = tube.image();
  const TubeFigures before(tube, values_of<float>(context(), image));
  const TubeFigures after(tube, diffused(context(), image));
  EXPECT_NEAR(after.core.mean, tube.contrast, 0.04 * tube.contrast);
  EXPECT_NEAR(after.core.deviation, 21, 3);
  EXPECT_NEAR(after.background.deviation, 33, 3);
  const TubeFigures blurred(tube,
                            values_of<float>(context(), gaussian(context(), image, {0.32, 0.32, 0.32})));
  EXPECT_GT(blurred.core.deviation, after.core.deviation - 2);
  EXPECT_LT(blurred.core.mean, 0.95 * before.core.mean);
}

TEST_P(Diffusion, NoiseFallsSteadilyAndTheProfileHolds) {
  const NoisyTube tube;
  const TubeFigures first(tube, values_of<float>(context(), tube.image()));
  double core_noise = tube.noise;
  double background_noise = tube.noise;
  for (const int iterations : {1, 10, 40}) {
    SCOPED_TRACE(iterations);
    std::vector<float> values = diffused(context(), tube.image(), {.iterations = iterations});
    const TubeFigures now(tube, values);
    EXPECT_NEAR(now.core.mean, first.core.mean, 0.05 * tube.contrast);
    EXPECT_NEAR(now.wall.mean, first.wall.mean, 0.07 * tube.contrast);
    EXPECT_NEAR(now.outside.mean, first.outside.mean, 0.05 * tube.contrast);
    // The difference between two scans of the tube holds the noise without the profile.
    const std::vector<float> other = diffused(context(), tube.image(6), {.iterations = iterations});
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - other[i]) / std::sqrt(2.0F);
    const TubeFigures noise(tube, values);
    EXPECT_LT(noise.core.deviation, 0.97 * std::exchange(core_noise, noise.core.deviation));
    EXPECT_LT(noise.background.deviation, 0.97 * std::exchange(background_noise, noise.background.deviation));
  }
}

TEST_P(Diffusion, TreatsObliqueTubesAsAlignedOnes) {
  const double third = std::sqrt(1.0 / 3);
  for (const Vec3& axis :
       {Vec3{1, 0, 0}, Vec3{0, 0, 1}, Vec3{0.6, -0.8, 0}, Vec3{0, 0.6, 0.8}, Vec3{-third, third, third}}) {
    SCOPED_TRACE(testing::Message() << axis.x << " " << axis.y << " " << axis.z);
    const NoisyTube tube{.geometry = {.size = {40, 40, 34}, .spacing = {0.39, 0.39, 0.45}}, .axis = axis};
    const Image image = tube.image();
    const TubeFigures before(tube, values_of<float>(context(), image));
    const TubeFigures after(tube, diffused(context(), image, {.sigmas = {0.4, 0.7, 1.2}}));
    EXPECT_NEAR(after.core.mean, before.core.mean, 0.04 * tube.contrast);
    EXPECT_LT(after.core.deviation, 0.4 * before.core.deviation);
  }
}

TEST_P(Diffusion, TreatsDarkTubesAsBrightOnes) {
  const std::vector<float> bright = values_of<float>(context(), kSmallTube.image());
  auto value = bright.begin();
  const Image dark = make_image<float>(kSmallTube.geometry, [&](Index, Index, Index) { return -*value++; });
  std::vector<float> found = diffused(context(), dark, {.dark = true, .iterations = 4});
  for (float& voxel : found) voxel = -voxel;
  EXPECT_EQ(found, diffused(context(), kSmallTube.image(), {.iterations = 4}));
}

TEST_P(Diffusion, KeepsTheMeanAtAnySize) {
  for (const Index3& size : {Index3{35, 19, 13}, Index3{129, 15, 1}, Index3{2, 9, 64}, Index3{1, 7, 5},
                             Index3{9, 1, 1}, Index3{5, 4, 2}, Index3{1, 1, 1}}) {
    SCOPED_TRACE(size.x);
    const Image image = NoisyTube{{.size = size, .spacing = {0.39, 0.39, 0.6}}}.image();
    const double mean = mean_of(values_of<float>(context(), image));
    EXPECT_NEAR(mean_of(diffused(context(), image, {.iterations = 3})), mean, 1e-4);
    EXPECT_NEAR(mean_of(diffused(context(), image, {.diffusion_time = 0.01})), mean, 1e-4);
  }
}

TEST_P(Diffusion, QuietsALineInAPicture) {
  const NoisyTube line{{.size = {150, 120, 1}, .spacing = {0.39, 0.39, 1e-3}}, {0.8, 0.6, 0}};
  const TubeFigures before(line, values_of<float>(context(), line.image()));
  const Ved result = ved(context(), line.image());
  const TubeFigures after(line, values_of<float>(context(), result.image));
  EXPECT_EQ(result.steps, 20);
  EXPECT_NEAR(after.core.mean, before.core.mean, 0.04 * line.contrast);
  EXPECT_LT(after.core.deviation, 0.5 * before.core.deviation);
}

TEST_P(Diffusion, LeavesAConstantAndItsInputAlone) {
  const Ved flat = ved(
      context(), make_image<std::int16_t>(kSmallTube.geometry, [](Index, Index, Index) { return -1000; }));
  EXPECT_THAT(values_of<float>(context(), flat.image), testing::Each(-1000));
  EXPECT_FALSE(flat.gamma);
  const Image image = to_device(context(), kSmallTube.image());
  ved(context(), image, {.iterations = 4, .refresh_every = 4});
  EXPECT_EQ(values_of<float>(context(), image), values_of<float>(context(), kSmallTube.image()));
}

TEST_P(Diffusion, CountsVoxelsThatAreNotFiniteAsZero) {
  Image holed = kSmallTube.image();
  Image zeroed = kSmallTube.image();
  holed.data<float>()[700] = std::numeric_limits<float>::quiet_NaN();
  holed.data<float>()[900] = std::numeric_limits<float>::infinity();
  zeroed.data<float>()[700] = zeroed.data<float>()[900] = 0;
  EXPECT_EQ(diffused(context(), holed, {.iterations = 2}), diffused(context(), zeroed, {.iterations = 2}));
}

TEST_P(Diffusion, SplitsTheDefaultStepOnFineVoxels) {
  const NoisyTube tube{.geometry = {.size = {24, 20, 18}, .spacing = {0.1, 0.1, 0.1}}, .radius = 0.4};
  const Ved result = ved(context(), tube.image(), {.sigmas = {0.2, 0.4}});
  EXPECT_EQ(result.steps, 300);
  EXPECT_NEAR(result.steps * result.time_step, 0.02, 1e-12);
  EXPECT_THAT(values_of<float>(context(), result.image),
              testing::Each(testing::AllOf(testing::Gt(-60), testing::Lt(330))));
}

TEST_P(Diffusion, CyclesMatchManySmallSteps) {
  const Image image = kSmallTube.image();
  const std::vector<double> sigmas{0.4, 0.7, 1.2};
  const std::vector<float> small_steps =
      diffused(context(), image, {.sigmas = sigmas, .iterations = 200, .time_step = 0.0005});
  const Ved cycles = ved(context(), image, {.sigmas = sigmas, .diffusion_time = 0.1});
  EXPECT_EQ(cycles.refreshes, 9);
  EXPECT_EQ(cycles.steps, 45);
  EXPECT_NEAR(cycles.steps * cycles.time_step, 0.1, 1e-12);
  EXPECT_LT(rms_difference(values_of<float>(context(), cycles.image), small_steps),
            0.03 * rms_difference(values_of<float>(context(), image), small_steps));
}

// The published stencil runs away in each of these.
TEST_P(Diffusion, KeepsQuietingNoiseOverALongTime) {
  const std::vector<std::pair<Geometry, VedOptions>> runs{
      {{.size = {32, 32, 24}, .spacing = {0.4, 0.4, 0.4}}, {.iterations = 1, .diffusion_time = 3}},
      {{.size = {32, 32, 24}, .spacing = {0.5, 0.5, 5}}, {.diffusion_time = 1, .omega = 200}},
      {{.size = {100, 100, 1}}, {.diffusion_time = 2}},
      {{.size = {100, 100, 1}, .spacing = {0.1, 0.1, 1}}, {.sigmas = {0.05, 0.1, 0.2}}},
  };
  for (const auto& [geometry, options] : runs) {
    const Image noise = NoisyTube{.geometry = geometry, .contrast = 0}.image();
    const auto [lowest, highest] = std::ranges::minmax(diffused(context(), noise, options));
    EXPECT_GT(lowest, -60);
    EXPECT_LT(highest, 60);
  }
}

TEST_P(Diffusion, NeedsAtMost32BytesAVoxel) {
  const Geometry geometry{.size = {96, 80, 64}};
  const Context own({.device = context().device(), .threads = 2});
  ved(own, NoisyTube{geometry}.image(), {.sigmas = {1, 2}, .iterations = 4, .refresh_every = 3});
  // A GPU also holds the input.
  EXPECT_LE(own.peak_memory(), (own.device() == Device::cuda ? 26 : 22) * geometry.voxel_count());
}

TEST(DiffusionOnTheCpu, DoesNotDependOnTheThreadCount) {
  const Image image = NoisyTube{{.size = {140, 33, 50}, .spacing = {0.39, 0.39, 0.6}}}.image();
  const VedOptions options{.sigmas = {0.4, 1}, .iterations = 2, .diffusion_time = 0.01};
  EXPECT_EQ(diffused(Context({.threads = 1}), image, options),
            diffused(Context({.threads = 5}), image, options));
}

TEST(DiffusionOptions, AnUnstableTimeStepIsRefusedWithTheLargestAllowed) {
  // 1 / (2 * 25 * (2 / 0.39^2 + 1 / 0.6^2)) = 0.00125573
  EXPECT_THAT(refusal({.time_step = 0.001256}), HasSubstr("the largest allowed is 0.001255,"));
  EXPECT_EQ(refusal({.iterations = 1, .time_step = 0.001255}), "accepted");
  EXPECT_THAT(refusal({.time_step = 0.02}, {.size = {4, 4, 1}}), HasSubstr("the largest allowed is 0.01,"));
  EXPECT_EQ(refusal({.time_step = 0.01}, {.size = {4, 4, 1}}), "accepted");
  EXPECT_THAT(refusal({.time_step = 0.3, .omega = 0.5}, {.size = {4, 4, 1}}), HasSubstr("is 0.25,"));
}

TEST(DiffusionOptions, BadOnesAreNamed) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(refusal({.sigmas = {1, 0}}), HasSubstr("sigmas"));
  EXPECT_THAT(refusal({.iterations = 0}), HasSubstr("iterations"));
  EXPECT_THAT(refusal({.time_step = nan}), HasSubstr("time_step"));
  EXPECT_THAT(refusal({.diffusion_time = -1}), HasSubstr("diffusion_time"));
  EXPECT_THAT(refusal({.time_step = 1e-4, .diffusion_time = 1}), HasSubstr("picks its own steps"));
  EXPECT_THAT(refusal({.diffusion_time = 1e300}), HasSubstr("million"));
  EXPECT_THAT(refusal({.refresh_every = 0}), HasSubstr("refresh_every"));
  EXPECT_THAT(refusal({.omega = 0}), HasSubstr("omega"));
  EXPECT_THAT(refusal({.epsilon = -1}), HasSubstr("epsilon"));
  EXPECT_THAT(refusal({.sensitivity = 0}), HasSubstr("sensitivity"));
  EXPECT_THAT(refusal({.alpha = nan}), HasSubstr("alpha"));
  EXPECT_THAT(refusal({.beta = 0}), HasSubstr("beta"));
  EXPECT_THAT(refusal({.gamma = 0}), HasSubstr("gamma"));
  EXPECT_THAT(refusal({.smoothness = -1}), HasSubstr("smoothness"));
}

}  // namespace tubula::test::ved_test
