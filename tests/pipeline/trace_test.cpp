#include "tubula/pipeline/trace.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/score/score.hpp"

namespace tubula::test::trace_test {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

// 32 mm each way, around the world's origin, with x stored backwards.
const Geometry kVolume{.size = {64, 64, 36},
                       .spacing = {0.5, 0.5, 0.9},
                       .origin = {16, -16, -16},
                       .direction = {Vec3{-1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}}};
const Geometry kPicture{.size = {120, 100, 1}, .units = Units::pixels};

double length_of(const Tubes& tubes) {
  double length = 0;
  for (const Tube& tube : tubes) length += distance(tube.from, tube.to);
  return length;
}

/// One branch of the axes' length, give or take `slack`, that is nowhere further from them than `gap`.
void expect_follows(const Analysis& analysis, const Tubes& axes, double gap, double slack) {
  ASSERT_EQ(analysis.graph.branches.size(), 1);
  const Branch& branch = analysis.graph.branches[0];
  double farthest = 0;
  for (const Vec3& point : branch.points) farthest = std::max(farthest, distance_to_axes(point, axes));
  EXPECT_LT(farthest, gap);
  EXPECT_NEAR(branch.length(), length_of(axes), slack);
}

TUBULA_BACKEND_SUITE(TraceTargetsTest, every_backend());
TUBULA_BACKEND_SUITE(TraceTest, both_devices());

TEST_P(TraceTargetsTest, MeasuresObliqueTubesOfAnyWidth) {
  for (const Tube& tube : {Tube{{-12, -9, -7}, {11, 10, 8}, 0.8}, Tube{{3, -8, -11}, {-4, 9, 11}, 1.5},
                           Tube{{-11, 5, 2}, {11, -6, -3}, 3}}) {
    SCOPED_TRACE(tube.radius);
    const Analysis analysis = trace(context(), tube_scan(kVolume, {tube}, 0), {.seed = {0, 0, 0.4}});
    expect_follows(analysis, {tube}, 0.4, 0.8);
    EXPECT_NEAR(analysis.graph.branches.at(0).mean_diameter(), 2 * tube.radius, 0.25);
    EXPECT_GT(score_masks(context(), analysis.mask, tube_mask(kVolume, {tube})).dice, 0.85);
  }
}

TEST_P(TraceTest, ClimbsFromBesideTheVesselAndFromItsEnd) {
  const Tubes tubes{{{-10, -8, -5}, {10, 8, 5}, 1.5}};
  const Image image = tube_scan(kVolume, tubes, 15);
  for (const Vec3& seed : {Vec3{1.5, -2, 0}, Vec3{0, 1, -1.5}, Vec3{10, 8, 5}})
    expect_follows(trace(context(), image, {.seed = seed}), tubes, 0.4, 0.8);
  for (const double sigma : {0.7, 2.0})
    expect_follows(trace(context(), image, {.sigma = sigma}), tubes, 0.4, 0.8);
}

TEST_P(TraceTest, FollowsAHelix) {
  const auto at = [](int i) { return Vec3{7 * std::cos(i * 0.2), 7 * std::sin(i * 0.2), i * 0.3 - 11}; };
  Tubes helix;
  for (int i = 0; i < 72; ++i) helix.push_back({at(i), at(i + 1), 1.2});
  expect_follows(trace(context(), tube_scan(kVolume, helix, 15), {.seed = at(30)}), helix, 0.4, 1.5);
}

TEST_P(TraceTest, AdaptsToATaperFromEitherEnd) {
  const auto at = [](int i) { return Vec3{-10, -10, -6} + Vec3{0.6, 0.55, 0.35} * i; };
  const auto radius = [](double i) { return 3 - 0.06 * i; };
  Tubes taper;
  for (int i = 0; i < 38; ++i) taper.push_back({at(i), at(i + 1), radius(i + 0.5)});
  const Image image = tube_scan(kVolume, taper, 10);
  for (const int seed : {3, 35}) {
    const Analysis analysis = trace(context(), image, {.seed = at(seed)});
    expect_follows(analysis, taper, 0.6, 1.2);
    const Branch& branch = analysis.graph.branches.at(0);
    for (std::size_t i = 0; i < branch.points.size(); ++i)
      EXPECT_NEAR(branch.radii[i], radius((branch.points[i].x + 10) / 0.6), 0.3);
  }
}

TEST_P(TraceTest, JumpsASmallGapButNotAWideOne) {
  const auto stretch = [](double from, double to) {
    const Vec3 axis = normalized(Vec3{5, 4, 3});
    return Tube{axis * from, axis * to, 1.2};
  };
  const TraceOptions options{.seed = stretch(-10, 0).from};
  expect_follows(trace(context(), tube_scan(kVolume, {stretch(-18, -2.5), stretch(2.5, 18)}, 15), options),
                 {stretch(-18, 18)}, 0.4, 0.8);
  expect_follows(trace(context(), tube_scan(kVolume, {stretch(-18, -6), stretch(8, 18)}, 15), options),
                 {stretch(-18, -6)}, 0.4, 0.8);
}

TEST_P(TraceTest, ClosesARing) {
  const Tubes tubes = ring({0, 0, 0}, 10, 1.3, 0.6);
  const Analysis analysis = trace(context(), tube_scan(kVolume, tubes, 15), {.seed = {10, 0, 0}});
  expect_follows(analysis, tubes, 0.3, 0.8);
  ASSERT_EQ(analysis.graph.nodes.size(), 1);
  EXPECT_EQ(analysis.graph.nodes[0].kind, NodeKind::loop);
}

TEST_P(TraceTest, RunsToTheEdgesOfTheImage) {
  const Image image = tube_scan(kVolume, {{{-8, -32, -6}, {8, 32, 6}, 1.5}}, 0);
  expect_follows(trace(context(), image, {}), {{{-4, -16, -3}, {3.875, 15.5, 2.906}, 1.5}}, 0.5, 1);
}

TEST_P(TraceTest, KeepsToItsVesselPastABranchAndANeighbour) {
  const Tube main{{-13, -3, 0}, {13, 3, 0}, 1.5};
  const Tube neighbour{{-11, -2.5, -6}, {11, 2.5, -6}, 0.8};
  const Image image = tube_scan(kVolume, {main, neighbour, {{0, 0, 0}, {4, 11, 7}, 1.1}}, 15);
  expect_follows(trace(context(), image, {.seed = {-9, -2, 0}}), {main}, 0.5, 0.8);
  expect_follows(trace(context(), image, {.seed = {0, 0, -6}}), {neighbour}, 0.5, 0.8);
}

TEST_P(TraceTest, HoldsOnInHeavyNoise) {
  const Tubes tubes{{{-11, 9, -7}, {11, -9, 7}, 1.5}};
  for (unsigned seed = 1; seed <= 4; ++seed)
    expect_follows(trace(context(), tube_scan(kVolume, tubes, 75, seed), {}), tubes, 0.8, 2);
}

TEST_P(TraceTest, FollowsDarkLinesAndRingsIn2D) {
  for (const Tubes& tubes : {Tubes{{{15, 20, 0}, {105, 80, 0}, 3}}, ring({60, 50, 0}, 30, 2.5, 0)}) {
    const Image bright = tube_scan(kPicture, tubes, 20);
    const Image dark = make_image<std::uint8_t>(
        kPicture, [&](Index x, Index y, Index z) { return 200 - read_grid<float>(bright)(x, y, z) / 3; });
    const Analysis analysis = trace(context(), dark, {.seed = {85, 67, 0}, .dark = true});
    expect_follows(analysis, tubes, 0.8, 2);
    EXPECT_EQ(analysis.graph.dimension, 2);
    EXPECT_NEAR(analysis.graph.branches.at(0).mean_diameter(), 2 * tubes[0].radius, 0.4);
  }
}

TEST(TraceErrors, FindsNoRidgeWhereThereIsNoVessel) {
  const auto finds_none = [](const Image& image, const TraceOptions& options, const std::string& place) {
    EXPECT_THAT([&] { trace(Context(), image, options); },
                ThrowsMessage<Error>(AllOf(HasSubstr("ridge near"), HasSubstr(place))));
  };
  const Image tube = tube_scan(kVolume, {{{-12, 0, 0}, {12, 0, 0}, 1.5}}, 10);
  finds_none(tube, {.seed = {0, -11, 9}}, "0,-11,9 mm");
  finds_none(tube, {.dark = true}, "no dark");
  finds_none(tube_scan(kVolume, {}, 0), {}, "0,0,0");
  for (const double radius : {1.5, 4.0})
    finds_none(tube_scan(kVolume, {{{1, 0, 0}, {1, 0, 0}, radius}}, 5), {}, "0,0,0");
  finds_none(
      make_image<float>(kVolume, [](Index, Index y, Index) { return std::abs(y - 32) < 3 ? 400 : 100; }), {},
      "0,0,0");
  finds_none(Image({.size = {1, 1, 1}}, PixelType::uint8), {}, "0,0 mm");
  for (unsigned seed = 1; seed <= 10; ++seed) {
    finds_none(tube_scan(kVolume, {}, 30, seed), {}, "0,0,0");
    finds_none(tube_scan(kPicture, {}, 30, seed), {.seed = {60, 50, 0}}, "60,50 px");
  }
}

TEST(TraceErrors, RefusesBadOptions) {
  const auto refuses = [](const Image& image, const TraceOptions& options, const char* cause) {
    EXPECT_THAT([&] { trace(Context(), image, options); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  const Image image(kVolume, PixelType::int16);
  refuses(image, {.seed = {17, 0, -2.5}}, "17,0,-2.5 mm is outside");
  refuses(image, {.seed = {NAN, 0, 0}}, "outside");
  refuses(image, {.sigma = 0}, "sigma");
  refuses({}, {}, "empty");
}

}  // namespace tubula::test::trace_test
