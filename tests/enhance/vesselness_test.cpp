#include "tubula/enhance/vesselness.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::vesselness_test {

using testing::Each;
using testing::FloatNear;
using testing::Pointwise;

constexpr std::array kMethods{VesselnessMethod::frangi, VesselnessMethod::sato, VesselnessMethod::jerman};
constexpr Vec3 kOblique{0.48, 0.64, 0.6};

/// A tube with a Gaussian profile of height 200 through voxel size / 2. `axis` is given along the index axes.
template <class T = float>
Image tube(const Geometry& geometry, const Vec3& axis, double width, double noise = 0) {
  std::mt19937 random(3);
  return make_image<T>(geometry, [&](Index x, Index y, Index z) {
    const Vec3 across =
        cross((Index3{x, y, z} - geometry.size / Index{2}).as<double>() * geometry.spacing, axis);
    return 200 * std::exp(-dot(across, across) / (2 * width * width)) +
           noise * static_cast<double>(random() % 100) / 100;
  });
}

class VesselnessTest : public BackendTest {
 protected:
  std::vector<float> respond(const Image& image, const VesselnessOptions& options) const {
    return values_of<float>(context(), vesselness(context(), image, options).response);
  }

  float at_centre(const Image& image, int channel = 0) const {
    const Index3 size = image.geometry().size;
    return values_of<float>(
        context(),
        image)[((size.z / 2 * size.y + size.y / 2) * size.x + size.x / 2) * image.channels() + channel];
  }
};
INSTANTIATE_TEST_SUITE_P(, VesselnessTest, testing::ValuesIn(both_devices()),
                         [](const auto& instance) { return instance.param.name; });

TEST_P(VesselnessTest, FindsTheScaleAndAxisOfATube) {
  const Geometry geometry{.size = {45, 41, 29},
                          .spacing = {0.5, 0.5, 0.8},
                          .direction = {Vec3{0, 1, 0}, Vec3{0, 0, -1}, Vec3{1, 0, 0}}};
  const Vesselness result =
      vesselness(context(), tube(geometry, kOblique, 2),
                 {.sigmas = {1, 1.4, 2, 2.8}, .gamma = 50, .keep_scale = true, .keep_direction = true});
  // At its own width a Gaussian tube curves by a quarter of its height, both ways across.
  EXPECT_NEAR(at_centre(result.response), (1 - std::exp(-2)) * (1 - std::exp(-1)), 0.02);
  EXPECT_EQ(at_centre(result.scale), 2);
  const Vec3 axis{at_centre(result.direction, 0), at_centre(result.direction, 1),
                  at_centre(result.direction, 2)};
  EXPECT_NEAR(std::abs(dot(axis, {kOblique.z, kOblique.x, -kOblique.y})), 1, 1e-4);

  const std::vector<float> response = values_of<float>(context(), result.response);
  const std::vector<float> scale = values_of<float>(context(), result.scale);
  const std::vector<float> direction = values_of<float>(context(), result.direction);
  for (std::size_t i = 0; i < response.size(); ++i) {
    ASSERT_EQ(scale[i] > 0, response[i] > 0);
    ASSERT_NEAR(std::hypot(direction[3 * i], direction[3 * i + 1], direction[3 * i + 2]), response[i] > 0,
                1e-5);
  }
}

TEST_P(VesselnessTest, FindsTheAxisOfALineInAPicture) {
  const Vesselness result =
      vesselness(context(), tube({.size = {61, 50, 1}}, {0.6, -0.8, 0}, 2), {.keep_direction = true});
  EXPECT_GT(at_centre(result.response), 0.6);
  EXPECT_NEAR(std::abs(0.6 * at_centre(result.direction, 0) - 0.8 * at_centre(result.direction, 1)), 1, 1e-4);
  EXPECT_TRUE(result.scale.empty());
}

TEST_P(VesselnessTest, GivesThinAndThickTubesTheSamePeak) {
  VesselnessOptions options{.gamma = 35, .keep_scale = true};
  for (int sigma = 1; sigma <= 12; ++sigma) options.sigmas.push_back(sigma);
  for (const double width : {1, 3, 8}) {
    const Vesselness result = vesselness(context(), tube({.size = {91, 91, 3}}, {0, 0, 1}, width), options);
    EXPECT_NEAR(at_centre(result.response), 0.72, 0.04) << width;
    EXPECT_EQ(at_centre(result.scale), width);
  }
}

TEST_P(VesselnessTest, IgnoresTheOrderOfScales) {
  const Image image = tube({.size = {23, 21, 19}}, kOblique, 2, 30);
  for (const VesselnessMethod method : kMethods) {
    EXPECT_EQ(respond(image, {.sigmas = {1, 2, 3}, .method = method}),
              respond(image, {.sigmas = {3, 2, 1, 2}, .method = method}));
  }
}

TEST_P(VesselnessTest, GivesZeroForConstantsAndRampsUpToTheBorder) {
  for (const Index3& size :
       {Index3{37, 30, 21}, Index3{300, 211, 1}, Index3{2, 40, 9}, Index3{20, 20, 2}, Index3{1, 1, 1}}) {
    for (const Vec3& slope : {Vec3{}, Vec3{3, 0, 0}, Vec3{0.37, 1.13, -0.71}}) {
      for (const double offset : {0.0, -20.1, 1000.3}) {
        const Image image = make_image<float>({.size = size}, [&](Index x, Index y, Index z) {
          return offset + dot(slope, Index3{x, y, z}.as<double>());
        });
        SCOPED_TRACE(testing::Message()
                     << "width " << size.x << ", slope " << slope.x << ", offset " << offset);
        const std::vector<double> sigmas{0.5, 1, 2, 5, 12, 40};
        EXPECT_EQ(std::ranges::max(respond(image, {.sigmas = sigmas})), 0);
        EXPECT_EQ(std::ranges::max(respond(image, {.sigmas = sigmas, .method = VesselnessMethod::jerman})),
                  0);
        EXPECT_LT(std::ranges::max(respond(image, {.sigmas = {0.5, 2, 5}, .gamma = 1})), 1e-6);
        EXPECT_LT(std::ranges::max(respond(image, {.sigmas = {0.5, 2, 5}, .method = VesselnessMethod::sato})),
                  1e-3);
      }
    }
  }
}

TEST_P(VesselnessTest, RespondsAlikeOnAnisotropicVoxels) {
  const VesselnessOptions options{.sigmas = {2, 3, 4.5}, .gamma = 40, .keep_scale = true};
  const Vesselness cubic = vesselness(context(), tube({.size = {33, 33, 33}}, kOblique, 3), options);
  const Vesselness slabs =
      vesselness(context(), tube({.size = {65, 65, 17}, .spacing = {0.5, 0.5, 2}}, kOblique, 3), options);
  EXPECT_GT(at_centre(cubic.response), 0.6);
  EXPECT_NEAR(at_centre(slabs.response), at_centre(cubic.response), 0.03);
  EXPECT_EQ(at_centre(slabs.scale), at_centre(cubic.scale));
}

TEST_P(VesselnessTest, TreatsTheNegativeInDarkModeAsTheImage) {
  const Geometry geometry{.size = {21, 19, 17}};
  const Image bright = tube<std::uint8_t>(geometry, kOblique, 2, 40);
  const std::uint8_t* value = bright.data<std::uint8_t>();
  const Image dark = make_image<std::uint8_t>(geometry, [&](Index, Index, Index) { return 255 - *value++; });
  value = bright.data<std::uint8_t>();
  const Image negated = make_image<float>(geometry, [&](Index, Index, Index) { return -*value++; });
  for (const VesselnessMethod method : kMethods) {
    const std::vector<float> expected = respond(bright, {.sigmas = {1, 2}, .method = method});
    const VesselnessOptions options{.sigmas = {1, 2}, .dark = true, .method = method};
    EXPECT_EQ(respond(negated, options), expected);
    EXPECT_THAT(respond(dark, options), Pointwise(FloatNear(1e-3F * std::ranges::max(expected)), expected));
  }
}

TEST_P(VesselnessTest, DoesNotDependOnTheUnitOfGreyValues) {
  const Image image = tube({.size = {21, 19, 17}}, kOblique, 2, 40);
  for (const int exponent : {-80, 80}) {
    const float* value = image.data<float>();
    const Image scaled = make_image<float>(
        image.geometry(), [&](Index, Index, Index) { return std::ldexp(*value++, exponent); });
    EXPECT_EQ(respond(scaled, {}), respond(image, {}));
  }
}

TEST_P(VesselnessTest, CountsVoxelsThatAreNotFiniteAsZero) {
  Image image = tube({.size = {21, 19, 17}}, kOblique, 2, 40);
  float& last = image.data<float>()[image.geometry().voxel_count() - 1];
  last = 0;
  const std::vector<float> expected = respond(image, {});
  for (const float value : {std::nanf(""), -std::numeric_limits<float>::infinity()}) {
    last = value;
    EXPECT_EQ(respond(image, {}), expected);
  }
}

TEST_P(VesselnessTest, StaysInRangeForExtremeOptions) {
  const Image image = tube({.size = {21, 9, 7}}, kOblique, 2, 40);
  for (const double extreme : {1e-200, 1e-20, 1e20, 1e200}) {
    for (const VesselnessOptions& options :
         {VesselnessOptions{.sigmas = {1, extreme}}, VesselnessOptions{.gamma = extreme}})
      EXPECT_THAT(respond(image, options), Each(FloatNear(0.5F, 0.5F))) << extreme;
  }
}

TEST_P(VesselnessTest, DoesNotDependOnTheThreadCount) {
  const Image image = tube({.size = {67, 50, 70}}, kOblique, 2, 40);
  const Context one({.device = context().device(), .threads = 1});
  const Context many({.device = context().device(), .threads = 7});
  const VesselnessOptions options{.sigmas = {1, 2}};
  EXPECT_EQ(values_of<float>(one, vesselness(one, image, options).response),
            values_of<float>(many, vesselness(many, image, options).response));
}

TEST_P(VesselnessTest, NeedsAtMost24BytesAVoxel) {
  const Image image = tube<std::int16_t>({.size = {96, 96, 96}}, kOblique, 2);
  const Context two({.device = context().device(), .threads = 2});
  vesselness(two, image, {.sigmas = {1, 2}, .keep_scale = true});
  EXPECT_LE(two.peak_memory() + image.byte_count(), 24 * image.geometry().voxel_count());
}

TEST_P(VesselnessTest, ChoosesScalesFromTheGeometry) {
  const auto chosen = [&](const Geometry& geometry) {
    return vesselness(context(), Image(geometry, PixelType::uint8), {.gamma = 1}).sigmas;
  };
  const std::vector<double> scan = chosen({.size = {200, 4, 4}, .spacing = {0.5, 0.5, 1}});
  EXPECT_EQ(scan.size(), 9);
  EXPECT_DOUBLE_EQ(scan.front(), 0.5);
  EXPECT_DOUBLE_EQ(scan.back(), 8);
  EXPECT_DOUBLE_EQ(chosen({.size = {400, 4, 1}, .spacing = {0.001, 0.001, 1}}).back(), 0.024);
  EXPECT_EQ(chosen({.size = {4, 4, 4}}), std::vector{1.0});
}

TEST_P(VesselnessTest, NamesTheOptionThatIsWrong) {
  const Image image({.size = {4, 4, 4}}, PixelType::uint8);
  const std::vector<std::pair<VesselnessOptions, std::string>> mistakes{
      {{.sigmas = {1, 0}}, "sigmas"},
      {{.sigmas = {std::nan("")}}, "sigmas"},
      {{.gamma = -1}, "gamma"},
      {{.gamma = 1, .method = VesselnessMethod::sato}, "gamma"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { vesselness(context(), image, mistake.first); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(mistake.second)));
  }
  EXPECT_THROW(vesselness(context(), Image()), Error);
}

}  // namespace tubula::test::vesselness_test
