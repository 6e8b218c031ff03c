#include "tubula/pipeline/masks/given_mask.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::given_mask_test {

using testing::HasSubstr;

const Geometry kRodGrid{.size = {60, 30, 28}};
constexpr double kRodRadius = 4.3;

/// How far a voxel lies inside a rod that is 36 long and a little askew.
double depth_in_rod(Index x, Index y, Index z) {
  return kRodRadius - distance_to_axes(Index3{x, y, z}.as<double>(), {{{12, 13.2, 13}, {48, 15.9, 14.4}, 0}});
}

template <class T>
Image rod_as(const std::function<double(double)>& value_at_depth) {
  return make_image<T>(kRodGrid,
                       [&](Index x, Index y, Index z) { return value_at_depth(depth_in_rod(x, y, z)); });
}

double rod_probability(double depth) {
  return 1 / (1 + std::exp(-2.5 * depth));
}

/// An edge with the lobes of cubic interpolation.
double ringing_edge(double depth) {
  return std::clamp(0.5 + depth / 1.5, 0.0, 1.0) +
         std::copysign(0.15 * std::exp(-8 * std::pow(std::abs(depth) - 1.2, 2)), depth);
}

void expect_mask_refused(const Context& context, const Image& mask, const std::string& cause,
                         const Labelling& labelling = {}) {
  EXPECT_THAT([&] { interpret_mask(context, to_device(context, mask), MaskRole::vessels, labelling); },
              testing::ThrowsMessage<Error>(HasSubstr(cause)));
}

TUBULA_BACKEND_SUITE(MaskMeaning, both_devices());

TEST_P(MaskMeaning, EveryWayToStoreARodGivesTheRod) {
  std::mt19937 random(1);
  const std::vector<std::pair<std::string, Image>> ways{
      {"0 and 1", rod_as<std::uint8_t>([](double d) { return d > 0; })},
      {"0 and 1 as floats", rod_as<float>([](double d) { return d > 0; })},
      {"0 and 0.3", rod_as<float>([](double d) { return d > 0 ? 0.3 : 0; })},
      {"NaN and 1", rod_as<float>([](double d) { return d > 0 ? 1 : NAN; })},
      {"1 and 2", rod_as<std::uint8_t>([](double d) { return d > 0 ? 2 : 1; })},
      {"2 and 1", rod_as<std::uint8_t>([](double d) { return d > 0 ? 1 : 2; })},
      {"-1 and 1", rod_as<std::int8_t>([](double d) { return d > 0 ? 1 : -1; })},
      {"a slope", rod_as<float>([](double d) { return d > 0 ? 0.988 : 1e-4; })},
      {"probabilities", rod_as<double>(rod_probability)},
      {"with NaN", rod_as<float>([](double d) { return d > -4 ? rod_probability(d) : NAN; })},
      {"percent", rod_as<std::uint8_t>([](double d) { return std::round(100 * rod_probability(d)); })},
      {"bytes", rod_as<std::uint8_t>([](double d) { return std::round(255 * rod_probability(d)); })},
      {"words", rod_as<std::uint16_t>([](double d) { return std::round(65535 * rod_probability(d)); })},
      {"noisy bytes", rod_as<std::uint8_t>([&](double d) { return (d > 0 ? 240 : 0) + random() % 16; })},
      {"linear 7", rod_as<float>([](double d) { return 7 * std::clamp(0.5 + d, 0.0, 1.0); })},
      {"linear 1 and 2", rod_as<float>([](double d) { return 1 + std::clamp(0.5 + d, 0.0, 1.0); })},
      {"cubic", rod_as<float>(ringing_edge)},
      {"cubic 255", rod_as<float>([](double d) { return 255 * ringing_edge(d); })},
      {"logits", rod_as<float>([](double d) { return std::max(3 * d, -11.5); })}};
  const auto truth = values_of<std::uint8_t>(context(), ways[0].second);
  for (const auto& [way, mask] : ways) {
    SCOPED_TRACE(way);
    const Analysis analysis = analyze_mask(context(), to_device(context(), mask));
    ASSERT_EQ(analysis.graph.branches.size(), 1U);
    const Branch& rod = analysis.graph.branches[0];
    EXPECT_NEAR(rod.length(), 36.1, 1.5);
    EXPECT_NEAR(rod.mean_diameter(), 2 * kRodRadius, 0.25);
    EXPECT_FALSE(rod.label);
    const auto found = values_of<std::uint8_t>(context(), analysis.mask);
    EXPECT_LT(
        std::inner_product(found.begin(), found.end(), truth.begin(), 0, std::plus(), std::not_equal_to()),
        25);
  }
}

TEST_P(MaskMeaning, WhatIsNoMaskIsRefusedWithItsCause) {
  std::mt19937 random(1);
  const auto noise = [&] { return static_cast<double>(random() % 60); };
  const auto scan = [&](double d) { return 60 + noise() + 130 * rod_probability(d); };
  expect_mask_refused(context(), rod_as<std::uint8_t>(scan), "looks like a scan");
  expect_mask_refused(context(), rod_as<float>([&](double d) { return scan(d) / 250; }), "looks like a scan");
  expect_mask_refused(context(), rod_as<float>([&](double d) { return (scan(d) - 95) / 30; }),
                      "looks like a scan");
  expect_mask_refused(context(), rod_as<float>([&](double d) { return std::round(scan(d)) * 1.0001; }),
                      "looks like a scan");
  expect_mask_refused(context(), rod_as<std::int16_t>([&](double d) { return d < -6 ? -1000 : scan(d); }),
                      "looks like a scan");
  expect_mask_refused(context(), rod_as<float>([](double d) { return 0.4 * rod_probability(d); }),
                      "none is above");
  expect_mask_refused(context(), rod_as<std::uint8_t>([](double d) { return d <= 0; }), "give label=0");
  expect_mask_refused(context(), rod_as<float>([](double d) { return rod_probability(-d); }), "inverted");
  expect_mask_refused(context(), rod_as<std::uint8_t>([](double d) { return d > -8 ? 2 : 1; }), "values 1,2");
  expect_mask_refused(context(), rod_as<std::int8_t>([](double d) { return d > 0    ? 1
                                                                           : d > -9 ? 0
                                                                                    : -1; }),
                      "padding");
  expect_mask_refused(context(), rod_as<float>(rod_probability), "holds probabilities", {{2}});
  expect_mask_refused(context(), rod_as<float>([](double d) { return d > 0 ? 2.99 : 0; }), "its labels are 3",
                      {{2}});
  const Image blended = make_image<float>(kRodGrid, [](Index x, Index y, Index z) {
    return (x < 30 ? 1 : 5) * std::clamp(0.5 + depth_in_rod(x, y, z), 0.0, 1.0);
  });
  expect_mask_refused(context(), blended, "nearest neighbour");
}

TEST_P(MaskMeaning, LabelZeroTurnsAnInvertedMaskRound) {
  const Analysis analysis =
      analyze_mask(context(), rod_as<std::uint8_t>([](double d) { return d <= 0; }), {}, {{0}});
  ASSERT_EQ(analysis.graph.branches.size(), 1U);
  EXPECT_NEAR(analysis.graph.branches[0].mean_diameter(), 2 * kRodRadius, 0.25);
}

TEST_P(MaskMeaning, ATightOrFullMaskIsNotInverted) {
  const auto of = [](const Index3& size, const auto& is_set) {
    return make_image<std::uint8_t>({.size = size}, is_set);
  };
  for (const Image& mask :
       {of({40, 13, 13}, [](Index, Index y, Index z) { return std::hypot(y - 6, z - 6) < 6.5; }),
        of({14, 13, 13}, [](Index, Index y, Index z) { return std::hypot(y - 6, z - 6) < 6.5; }),
        of({200, 20, 1}, [](Index x, Index y, Index) { return std::abs(x - 100) > 10 || y == 9 || y == 10; }),
        of({60, 20, 1}, [](Index x, Index y, Index) { return x % 17 != 8 || y % 7 != 3; }),
        of({20, 20, 20}, [](Index, Index, Index) { return true; })}) {
    EXPECT_THAT(interpret_mask(context(), mask, MaskRole::vessels).warnings, testing::IsEmpty());
  }
  expect_mask_refused(context(), of({90, 80, 1}, [](Index x, Index y, Index) { return std::abs(x - y) > 4; }),
                      "inverted");
  expect_mask_refused(context(), of({200, 30, 1}, [](Index, Index y, Index) { return std::abs(y - 15) > 3; }),
                      "inverted");
}

TEST_P(MaskMeaning, ARegionMayHaveHolesAndAShapeOnlyWarns) {
  const Image inverted = rod_as<std::uint8_t>([](double d) { return d <= 0; });
  EXPECT_THAT(interpret_mask(context(), inverted, MaskRole::region).warnings, testing::IsEmpty());
  EXPECT_THAT(interpret_mask(context(), inverted, MaskRole::shape).warnings,
              testing::ElementsAre(HasSubstr("inverted")));
}

TEST_P(MaskMeaning, HundredsOfLabelsAreNoShades) {
  const Image mask = make_image<std::int32_t>({.size = {300, 100, 1}}, [](Index x, Index y, Index) {
    return y % 10 < 3 ? 1 + x / 10 + y / 10 * 30 : 0;
  });
  EXPECT_EQ(interpret_mask(context(), mask, MaskRole::vessels).labels.size(), 300U);
}

}  // namespace tubula::test::given_mask_test
