#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/core/error.hpp"
#include "tubula/segment/grow.hpp"

namespace tubula::grow_adaptive_test {

using test::make_image;
using test::values_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

/// The signed distance to a shape's wall, negative inside.
using Shape = std::function<double(const Vec3&)>;

TUBULA_BACKEND_SUITE(GrowAdaptive, test::both_devices());

const Geometry kSlice{.size = {200, 160, 1}};
const Geometry kVolume{.size = {128, 80, 56}, .spacing = {1, 1, 1.5}};

Vec3 centre_of(const Geometry& geometry) {
  return {30, 40, geometry.dimension() == 2 ? 0.0 : 42.0};
}

Shape ball(const Vec3& centre, double radius) {
  return [=](const Vec3& place) { return std::sqrt(dot(place - centre, place - centre)) - radius; };
}

/// Along x, from 5 to `end`.
Shape tube(const Vec3& through, double radius, double end = 1000) {
  return [=](const Vec3& place) {
    return ball({std::clamp(place.x, 5.0, end), through.y, through.z}, radius)(place);
  };
}

struct Part {
  Shape shape;
  double contrast;
};

/// The strongest part at each voxel, with soft walls, on tissue at 100.
Image scan(const Geometry& geometry, const std::vector<Part>& parts, double noise) {
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  return make_image<float>(geometry, [&](Index x, Index y, Index z) {
    double contrast = 0;
    for (const Part& part : parts) {
      const double own =
          part.contrast *
          std::clamp(0.5 - part.shape(Index3{x, y, z}.as<double>() * geometry.spacing) / 2, 0.0, 1.0);
      if (std::abs(own) > std::abs(contrast)) contrast = own;
    }
    return 100 + contrast + noise * normal(random);
  });
}

struct Overlap {
  double dice;
  double recall;
  double precision;
};

Overlap overlap(const Context& context, const Growth& region, const Shape& shape) {
  const Geometry& geometry = region.mask.geometry();
  const auto found = values_of<std::uint8_t>(context, region.mask);
  const auto truth =
      values_of<std::uint8_t>(context, make_image<std::uint8_t>(geometry, [&](Index x, Index y, Index z) {
                                return shape(Index3{x, y, z}.as<double>() * geometry.spacing) <= 0;
                              }));
  double both = 0;
  for (std::size_t i = 0; i < found.size(); ++i) both += found[i] & truth[i];
  EXPECT_EQ(region.voxels, std::ranges::count(found, 1));
  const auto true_voxels = static_cast<double>(std::ranges::count(truth, 1));
  const auto voxels = static_cast<double>(region.voxels);
  return {2 * both / (voxels + true_voxels), both / true_voxels, both / voxels};
}

TEST_P(GrowAdaptive, FindsBrightAndDarkTubesWithAndWithoutNoise) {
  for (const Geometry& geometry : {kSlice, kVolume}) {
    const Shape vessel = tube(centre_of(geometry), 4.2);
    for (const auto& [contrast, noise] : {std::pair{80.0, 0.0}, {80, 25}, {-900, 60}}) {
      const Growth region =
          grow(context(), scan(geometry, {{vessel, contrast}}, noise), {{centre_of(geometry)}});
      EXPECT_GT(overlap(context(), region, vessel).dice, 0.88) << contrast << " in noise of " << noise;
      EXPECT_THAT(region.warnings, IsEmpty());
    }
  }
}

TEST_P(GrowAdaptive, FindsVesselsOfOnePixelAndWiderThanItsWindow) {
  const Image line =
      make_image<std::uint8_t>(kSlice, [](Index, Index y, Index) { return y == 40 ? 200 : 20; });
  EXPECT_EQ(grow(context(), line, {{{30, 40, 0}}}).voxels, 200);
  const Geometry fine{.size = {240, 240, 1}, .spacing = {0.4, 0.4, 1}};
  const Shape aorta = ball({48, 48, 0}, 16);
  const Growth region = grow(context(), scan(fine, {{aorta, 300}}, 30), {{{46, 50, 0}}});
  EXPECT_GT(overlap(context(), region, aorta).dice, 0.97);
  EXPECT_FALSE(region.leaked);
}

TEST_P(GrowAdaptive, BacksOffFromALeakIntoAnOrgan) {
  for (const Geometry& geometry : {kSlice, kVolume}) {
    const Vec3 seed = centre_of(geometry);
    const Shape vessel = tube(seed, 3.2, 75);
    const Shape organ = ball(seed + Vec3{80, 0, 0}, 36);
    const Growth region = grow(context(), scan(geometry, {{vessel, 100}, {organ, 60}}, 5), {{seed}});
    EXPECT_TRUE(region.leaked);
    EXPECT_THAT(region.warnings, ElementsAre(AllOf(HasSubstr("seed at 30,40"), HasSubstr("leaked"))));
    EXPECT_GT(overlap(context(), region, vessel).dice, 0.85);
  }
}

TEST_P(GrowAdaptive, StopsShortOfAnOrganThatIsAsBright) {
  for (const Geometry& geometry : {kSlice, kVolume}) {
    const Vec3 seed = centre_of(geometry);
    const Shape vessel = tube(seed, 3.2, 75);
    const Growth region =
        grow(context(), scan(geometry, {{vessel, 100}, {ball(seed + Vec3{80, 0, 0}, 36), 100}}, 0), {{seed}});
    EXPECT_THAT(region.warnings, ElementsAre(HasSubstr("backed off to within")));
    EXPECT_GT(overlap(context(), region, vessel).dice, 0.8);
  }
}

TEST_P(GrowAdaptive, KeepsMoreThanASpeckBeforeAnOrganThatIsNearlyAsBright) {
  const Vec3 seed = centre_of(kVolume);
  const Shape vessel = tube(seed, 3.2, 75);
  // The seed lies on the vessel's brightest spot.
  const Image image =
      scan(kVolume, {{vessel, 80}, {ball(seed, 4), 100}, {ball(seed + Vec3{80, 0, 0}, 36), 80}}, 0);
  const Growth region = grow(context(), image, {{seed}});
  EXPECT_TRUE(region.leaked);
  EXPECT_GT(overlap(context(), region, vessel).dice, 0.75);
}

TEST_P(GrowAdaptive, NoticesALeakIntoAVastSheet) {
  const Geometry geometry{.size = {240, 240, 70}};
  const Vec3 seed{30, 40, 35};
  const Shape vessel = tube(seed, 4.2, 75);
  // It is less than three times as thick as the vessel.
  const Shape sheet = [](const Vec3& place) { return std::max(std::abs(place.z - 35) - 4, 70 - place.x); };
  const Growth region = grow(context(), scan(geometry, {{vessel, 100}, {sheet, 100}}, 0), {{seed}});
  EXPECT_TRUE(region.leaked);
  EXPECT_GT(overlap(context(), region, vessel).dice, 0.7);
}

TEST_P(GrowAdaptive, TheKnobGoesFromTheSeedToTheWholeVessel) {
  const Vec3 seed = centre_of(kSlice);
  const Image image = scan(kSlice, {{tube(seed, 4.2), 100}}, 10);
  std::vector<Index> sizes;
  for (const double k : {0.02, 0.1, 0.2, 0.3, 0.5, 0.75})
    sizes.push_back(grow(context(), image, {.seeds = {seed}, .k = k}).voxels);
  EXPECT_LT(sizes[0], 80);
  EXPECT_EQ(std::ranges::adjacent_find(sizes, std::greater_equal{}), sizes.end())
      << testing::PrintToString(sizes);
}

TEST_P(GrowAdaptive, EachSeedHasItsOwnLevels) {
  const std::vector<Vec3> seeds{{30, 40, 0}, {90, 110, 0}};
  const std::vector<Part> parts{{tube(seeds[0], 3.2), 600}, {tube(seeds[1], 5.2), 40}};
  const Growth region = grow(context(), scan(kSlice, parts, 10), {seeds});
  for (const Part& part : parts) EXPECT_GT(overlap(context(), region, part.shape).recall, 0.9);
  const Shape both = [&](const Vec3& place) {
    return std::min(parts[0].shape(place), parts[1].shape(place));
  };
  EXPECT_GT(overlap(context(), region, both).precision, 0.88);
}

TEST_P(GrowAdaptive, SaysWhenASeedDoesNotStandOut) {
  const Vec3 seed{120, 120, 0};
  EXPECT_THAT(
      [&] {
        grow(context(), scan(kSlice, {{tube({30, 40, 0}, 3), 80}}, 0), {{seed}});
      },
      ThrowsMessage<Error>(HasSubstr("120,120 mm has the value 100 and does not stand out")));
  // Some peaks of noise pass for a vessel, but none floods the image.
  const Image noise = scan(kSlice, {}, 20);
  int warned = 0;
  for (int x = 10; x < 190; x += 9) {
    try {
      const Growth region = grow(context(), noise, {{{static_cast<double>(x), 80, 0}}});
      EXPECT_LT(region.voxels, 400);
      warned += region.warnings.empty() ? 0 : 1;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("does not stand out"));
      ++warned;
    }
  }
  EXPECT_GE(warned, 15);
}

}  // namespace tubula::grow_adaptive_test
