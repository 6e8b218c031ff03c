#include <gmock/gmock.h>

#include <algorithm>

#include "support/backends.hpp"
#include "support/budgets.hpp"
#include "support/noisy_tube.hpp"
#include "tubula/enhance/ved.hpp"

namespace tubula::test::ved_tiling_test {

constexpr Geometry kVolume{.size = {84, 70, 44}, .spacing = {0.39, 0.39, 0.6}};

void expect_as_whole(const Context& bounded, const Image& image, const VedOptions& options) {
  const Context unbounded({.device = bounded.device()});
  const Ved whole = ved(unbounded, image, options);
  const Ved tiled = ved(bounded, image, options);
  EXPECT_LE(bounded.peak_memory(), bounded.state()->options.max_memory);
  EXPECT_LT(bounded.peak_memory(), unbounded.peak_memory());
  EXPECT_EQ(tiled.image.device(), Device::cpu);
  EXPECT_EQ(tiled.gamma, whole.gamma);
  EXPECT_EQ(rms_difference(values_of<float>(bounded, tiled.image), values_of<float>(unbounded, whole.image)),
            0);
}

Context bounded_by(const Context& like, std::size_t budget, int devices = 0, int workers = 0) {
  return team_context({.device = like.device(), .threads = 2, .max_memory = budget}, devices, workers);
}

TUBULA_BACKEND_SUITE(TiledDiffusion, both_devices());

TEST_P(TiledDiffusion, EqualsWhole) {
  const std::vector<float> values = values_of<float>(context(), NoisyTube{kVolume}.image());
  auto value = values.begin();
  const Image image = make_image<std::int16_t>(kVolume, [&](Index, Index, Index) { return *value++; });
  expect_as_whole(bounded_by(context(), 2'500'000), image,
                  {.sigmas = {0.2, 0.6}, .iterations = 5, .refresh_every = 2});
}

TEST_P(TiledDiffusion, EqualsWholeInLongCyclesWithSeveralWorkers) {
  const Image image = NoisyTube{kVolume}.image();
  const VedOptions options{.sigmas = {0.5}, .iterations = 3, .diffusion_time = 0.045};
  expect_as_whole(bounded_by(context(), 4'000'000, 1, 2), image, options);
  expect_as_whole(bounded_by(context(), 2'500'000, 2, 1), image, options);
}

TEST_P(TiledDiffusion, EqualsWholeInAPictureWithThePublishedSettings) {
  const NoisyTube line{{.size = {420, 240, 1}, .spacing = {0.39, 0.39, 1}}, {0.8, 0.6, 0}};
  expect_as_whole(bounded_by(context(), 1'800'000), line.image(), {});
}

TEST_P(TiledDiffusion, NeedsTheLeastMemoryThatTheErrorNames) {
  const Device device = context().device();
  // The last is too small to cut, so that the least is what it takes whole.
  for (const Index3& size : {Index3{36, 30, 22}, Index3{90, 70, 1}, Index3{12, 12, 12}}) {
    const Image image = NoisyTube{{.size = size}}.image();
    const auto run = [&](const Context& bounded) {
      return values_of<float>(
          bounded, ved(bounded, image, {.sigmas = {0.5}, .iterations = 3, .refresh_every = 2}).image);
    };
    const std::size_t least = least_memory_of(device, run);
    EXPECT_EQ(rms_difference(run(Context({.device = device, .max_memory = least})), run(context())), 0);
    EXPECT_THROW(run(Context({.device = device, .max_memory = least - 1024})), Error);
  }
}

TEST_P(TiledDiffusion, ReportsProgressAndCanBeStopped) {
  const Image image = NoisyTube{kVolume}.image();
  const VedOptions options{.sigmas = {0.3}, .iterations = 3};
  for (const std::size_t budget : {0, 2'500'000}) {
    std::vector<double> fractions;
    double stop_at = 2;
    const auto watch = [&](std::string_view, double fraction) {
      return fractions.emplace_back(fraction) < stop_at;
    };
    const Context watched(
        {.device = context().device(), .threads = 2, .max_memory = budget, .progress = watch});
    ved(watched, image, options);
    ASSERT_GE(fractions.size(), 8);
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
    EXPECT_EQ(fractions.back(), 1);
    stop_at = 0.4;
    EXPECT_THAT([&] { ved(watched, image, options); },
                testing::ThrowsMessage<Error>("diffusion was cancelled"));
    EXPECT_LE(fractions.back(), 0.5);
  }
}

}  // namespace tubula::test::ved_tiling_test
