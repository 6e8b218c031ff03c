#include <gmock/gmock.h>

#include <cstdint>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::selection_test {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Geometry kBox{.size = {80, 40, 30}};
const Tubes kPair{{{8, 10, 15}, {72, 10, 15}, 2}, {{8, 28, 15}, {60, 28, 15}, 2.5}};

TUBULA_BACKEND_SUITE(Selection, both_devices());

TEST_P(Selection, SeedsKeepWhatIsConnectedToThem) {
  const Image scan = tube_scan(kBox, kPair, 10);
  const Analysis one = analyze(context(), scan, {.seeds = {{30, 29, 15}, {30, 19, 3}}});
  EXPECT_NEAR(one.graph.total_length(), 52, 1);
  EXPECT_THAT(one.warnings, testing::ElementsAre(
                                testing::ContainsRegex("30,19,3 mm, whose value is (8|9|1.).*in no vessel")));
  const auto* mask = one.mask.data<std::uint8_t>();
  EXPECT_EQ(mask[(15 * 40 + 28) * 80 + 30], 1);
  EXPECT_EQ(mask[(15 * 40 + 10) * 80 + 30], 0);
  EXPECT_EQ(analyze(context(), scan, {.seeds = {{30, 29, 15}, {9, 10, 15}}}).graph.branches.size(), 2U);
  EXPECT_THAT(
      [&] {
        analyze(context(), scan, {.seeds = {{30, 19, 3}}});
      },
      ThrowsMessage<Error>(HasSubstr("in no vessel")));
  EXPECT_THAT(
      [&] {
        analyze(context(), scan, {.seeds = {{30, -19, 3}}});
      },
      ThrowsMessage<Error>(HasSubstr("outside the image")));
}

TEST_P(Selection, AMaskInAnyStorageOrderBoundsGraphAndMask) {
  const Image scan = tube_scan(kBox, kPair, 10);
  // Stored from the far end of x, it covers x < 40 and y < 20.
  const Geometry flipped{
      .size = kBox.size, .origin = {79, 0, 0}, .direction = {Vec3{-1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}};
  const Image organ =
      make_image<std::uint8_t>(flipped, [](Index x, Index y, Index) { return x >= 40 && y < 20 ? 255 : 0; });
  const Analysis analysis = analyze(context(), scan, {.within = organ});
  EXPECT_NEAR(analysis.graph.total_length(), 31, 1);
  EXPECT_EQ(analysis.examined, 40 * 20 * 30);
  const auto* row = analysis.mask.data<std::uint8_t>() + (15 * 40 + 10) * 80;
  EXPECT_EQ(row[38], 1);
  EXPECT_EQ(row[40], 0);

  const auto with = [&](const Geometry& geometry) {
    return [&] { analyze(context(), scan, {.within = Image(geometry, PixelType::uint8)}); };
  };
  EXPECT_THAT(with(kBox), ThrowsMessage<Error>(HasSubstr("zero everywhere")));
  EXPECT_THAT(with({.size = {80, 40, 31}}), ThrowsMessage<Error>(HasSubstr("80x40x31")));
  EXPECT_THAT(with({.size = kBox.size, .origin = {3, 0, 0}}),
              ThrowsMessage<Error>(HasSubstr("another origin")));
}

}  // namespace tubula::test::selection_test
