#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>

#include "support/backends.hpp"
#include "support/budgets.hpp"
#include "support/images.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula::test::vesselness_tiles_test {

/// A thin bright tube and a wide faint one in noise. Most tiles hold neither, so their own peaks would be far
/// off.
template <class T = float>
Image two_tubes(const Geometry& geometry) {
  std::mt19937 random(5);
  return make_image<T>(geometry, [&](Index x, Index y, Index z) {
    const auto tube = [&](const Index3& through, const Vec3& axis, double width) {
      const Vec3 across = cross((Index3{x, y, z} - through).as<double>() * geometry.spacing, axis);
      return std::exp(-dot(across, across) / (2 * width * width));
    };
    const Vec3 oblique = geometry.dimension() == 3 ? Vec3{0.48, 0.64, 0.6} : Vec3{0.6, 0.8, 0};
    return 200 * tube(geometry.size / Index{2}, oblique, 1.2) +
           30 * tube(geometry.size / Index{5}, {1, 0, 0}, 2.5) + static_cast<double>(random() % 20);
  });
}

/// The share of voxels that are further apart than `tolerance`, whatever the sign of a vector.
double share_apart(const Context& context, const Image& first, const Image& second, float tolerance) {
  const std::vector<float> a = values_of<float>(context, first);
  const std::vector<float> b = values_of<float>(context, second);
  EXPECT_EQ(a.size(), b.size());
  double apart = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    apart += std::abs(std::abs(a[i]) - std::abs(b.at(i))) <= tolerance ? 0 : 1;
  return apart / static_cast<double>(a.size());
}

constexpr Geometry kVolume{.size = {70, 61, 45}, .spacing = {0.8, 0.8, 1.3}};

class TiledVesselness : public BackendTest {
 protected:
  void expect_as_whole(const Context& bounded, const Image& image, const VesselnessOptions& options) const {
    const Context unbounded({.device = context().device()});
    const Vesselness whole = vesselness(unbounded, image, options);
    const Vesselness tiled = vesselness(bounded, image, options);
    const std::size_t budget = bounded.state()->options.max_memory;
    EXPECT_LT(bounded.peak_memory(), unbounded.peak_memory());
    EXPECT_LE(bounded.peak_memory(), budget);
    EXPECT_EQ(tiled.response.device(), Device::cpu);
    EXPECT_NEAR(tiled.gamma.value_or(0), whole.gamma.value_or(0), 1e-5 * whole.gamma.value_or(0));
    // Rounding can tip a voxel over a jump in the formula, or from one scale to another.
    const float peak = std::ranges::max(values_of<float>(unbounded, whole.response));
    EXPECT_LE(share_apart(unbounded, whole.response, tiled.response, 1e-4F * peak), 2e-5);
    if (!options.keep_scale) return;
    EXPECT_LE(share_apart(unbounded, whole.scale, tiled.scale, 0), 2e-4);
    EXPECT_LE(share_apart(unbounded, whole.direction, tiled.direction, 1e-2F), 2e-4);
  }

  Context bounded_by(std::size_t budget, int devices = 0, int workers = 0) const {
    return team_context({.device = context().device(), .threads = 2, .max_memory = budget}, devices, workers);
  }
};
INSTANTIATE_TEST_SUITE_P(, TiledVesselness, testing::ValuesIn(both_devices()),
                         [](const auto& instance) { return instance.param.name; });

TEST_P(TiledVesselness, EqualsWholeForEveryMethodAndOutput) {
  const Image image = two_tubes<std::int16_t>(kVolume);
  for (const auto method : {VesselnessMethod::frangi, VesselnessMethod::sato, VesselnessMethod::jerman}) {
    SCOPED_TRACE(static_cast<int>(method));
    expect_as_whole(
        bounded_by(1'400'000), image,
        {.sigmas = {0.6, 1.2, 1.7}, .method = method, .keep_scale = true, .keep_direction = true});
  }
}

TEST_P(TiledVesselness, EqualsWholeWithSeveralWorkers) {
  const Image image = two_tubes(kVolume);
  expect_as_whole(bounded_by(1'400'000, 1, 2), image, {.sigmas = {0.8, 1.3}});
  expect_as_whole(bounded_by(700'000, 2, 1), image, {.sigmas = {0.8, 1.3}, .gamma = 20, .dark = true});
}

TEST_P(TiledVesselness, EqualsWholeInAPictureWithALongChainOfScales) {
  Image image = two_tubes({.size = {310, 270, 1}});
  image.data<float>()[1000] = std::numeric_limits<float>::quiet_NaN();
  expect_as_whole(bounded_by(200'000), image, {.sigmas = {1.1, 1.3, 1.6, 1.9, 2.3, 2.8, 3.3, 4}});
}

TEST_P(TiledVesselness, FindsNothingInARamp) {
  const Image ramp = make_image<float>(
      kVolume, [](Index x, Index y, Index z) { return 0.37 * static_cast<double>(x + 2 * y + 3 * z); });
  const Vesselness result = vesselness(bounded_by(700'000), ramp, {.sigmas = {1.3}});
  EXPECT_FALSE(result.gamma);
  EXPECT_THAT(values_of<float>(context(), result.response), testing::Each(0));
}

TEST_P(TiledVesselness, NeedsTheLeastMemoryThatTheErrorNames) {
  const Device device = context().device();
  // The last is too small to cut, so that the least is what it takes whole.
  for (const Index3& size : {Index3{50, 44, 30}, Index3{120, 90, 1}, Index3{12, 12, 12}}) {
    const Image image = two_tubes<std::uint8_t>({.size = size});
    const auto run = [&](const Context& bounded) { return vesselness(bounded, image, {.sigmas = {1}}); };
    const std::size_t least = least_memory_of(device, run);
    const Context enough({.device = device, .max_memory = least});
    const Image response = to_host(enough, run(enough).response);
    EXPECT_LE(share_apart(context(), response, run(context()).response, 1e-4F), 0);
    const Context less({.device = device, .max_memory = least - 1024});
    EXPECT_THROW(run(less), Error);
    EXPECT_EQ(less.peak_memory(), 0U);
  }
}

TEST_P(TiledVesselness, CanBeStoppedBetweenScalesOfAWholeImage) {
  double last = 0;
  const auto until_past_half = [&](std::string_view, double fraction) { return (last = fraction) <= 0.5; };
  const Context watched({.device = context().device(), .progress = until_past_half});
  EXPECT_THAT(
      [&] {
        vesselness(watched, two_tubes({.size = {16, 16, 16}}), {.sigmas = {1, 2}});
      },
      testing::ThrowsMessage<Error>("vesselness was cancelled"));
  EXPECT_EQ(last, 0.75);
}

TEST_P(TiledVesselness, WorksPast2To31Voxels) {
  if (std::getenv("TUBULA_HUGE_TESTS") == nullptr)
    GTEST_SKIP() << "set TUBULA_HUGE_TESTS; it takes 12 GB on the host, and 40 GB of a GPU";
  // Noise and tubes fill the far corner, all of which lies past voxel 2^31. Zeros cost no memory until
  // written.
  const Index3 size{1400, 1300, 1290};
  const Index3 start = size - Index3{96, 96, 96};
  const Image corner = two_tubes<std::uint8_t>({.size = size - start});
  Image image({.size = size}, PixelType::uint8);
  const Grid<const std::uint8_t> from = read_grid<std::uint8_t>(corner);
  const Grid<std::uint8_t> to = write_grid<std::uint8_t>(image);
  ASSERT_GT(to.offset(start.x, start.y, start.z), Index{1} << 31);
  for (Index i = 0; i < from.count(); ++i) {
    const Index3 at = start + from.voxel(i);
    to(at.x, at.y, at.z) = from.data[i];
  }

  const VesselnessOptions options{.sigmas = {1.1, 2, 4}};
  const Index3 margin{48, 48, 48};
  const Vesselness expected = vesselness(context(), crop(image, start - margin, size), options);
  ASSERT_GT(std::ranges::max(values_of<float>(context(), expected.response)), 0.5F);
  const auto check = [&](const char* how, const Context& bounded, Device results_on) {
    SCOPED_TRACE(how);
    const auto began = std::chrono::steady_clock::now();
    const Vesselness result = vesselness(bounded, image, options);
    const Image response = to_host(bounded, result.response);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::printf("%s: %.2f s, peak %zu MiB\n", how, took.count(), bounded.peak_memory() >> 20);
    EXPECT_EQ(result.response.device(), results_on);
    EXPECT_NEAR(result.gamma.value_or(0), expected.gamma.value_or(-1), 1e-3);
    EXPECT_LE(share_apart(context(), crop(response, start - margin, size), expected.response, 1e-4F), 2e-5);
    // An index that wrapped round would land here.
    const Index3 wrapped = to.voxel(to.offset(start.x, start.y, start.z) - (Index{1} << 31));
    const Image slices = crop(response, {0, 0, wrapped.z + 40}, {size.x, size.y, wrapped.z + 56});
    EXPECT_EQ(std::ranges::max(values_of<float>(context(), slices)), 0);
  };
  const Device device = context().device();
  constexpr std::size_t kBudget = std::size_t{4} << 30;
  check("no budget", Context({.device = device}), device);
  check("4 GiB", Context({.device = device, .max_memory = kBudget}), Device::cpu);
  if (device == Device::cpu) return;
  check("4 GiB, one worker", team_context({.device = device, .max_memory = kBudget}, 1, 1), Device::cpu);
  const auto nearly_all = allocate(context(), context().state()->gpu->capacity(SIZE_MAX) / 100 * 97);
  check("a GPU that is nearly full", Context({.device = device}), Device::cpu);
}

}  // namespace tubula::test::vesselness_tiles_test
