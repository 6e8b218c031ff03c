#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <random>

#include <cstring>
#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::test::airway_test {

using testing::HasSubstr;

struct WalledTube {
  Vec3 from;
  Vec3 to;
  double radius;

  /// Negative inside.
  double outside(const Vec3& place) const {
    const double along = std::clamp(dot(place - from, to - from) / dot(to - from, to - from), 0.0, 1.0);
    return distance(place, from + (to - from) * along) - radius;
  }
};

constexpr Geometry kChest{.size = {120, 56, 130}};
constexpr WalledTube kOesophagus{{60, 38, -9}, {60, 38, 140}, 5};
constexpr WalledTube kPharynx{{60, 24, 122}, {60, 24, 140}, 11};
constexpr std::array<WalledTube, 11> kAirways{{{{60, 24, 125}, {60, 24, 66}, 6.5},
                                               {{60, 24, 66}, {36, 24, 46}, 4},
                                               {{60, 24, 66}, {84, 24, 46}, 4},
                                               {{36, 24, 46}, {16, 22, 54}, 2},
                                               {{36, 24, 46}, {28, 26, 26}, 2.6},
                                               {{28, 26, 26}, {14, 18, 16}, 1.5},
                                               {{28, 26, 26}, {32, 36, 10}, 1.5},
                                               {{84, 24, 46}, {104, 26, 54}, 2},
                                               {{84, 24, 46}, {92, 24, 26}, 2.6},
                                               {{92, 24, 26}, {106, 32, 16}, 1.5},
                                               {{92, 24, 26}, {88, 14, 10}, 1.5}}};

double outside_airways(const Vec3& place) {
  double nearest = INFINITY;
  for (const WalledTube& tube : kAirways) nearest = std::min(nearest, tube.outside(place));
  return nearest;
}

/// Lungs as dark as the lumen, and a hole in one bronchus, so that every threshold leaks. The oesophagus is
/// longer than the trachea, which opens into a pharynx. Around the body lie air, then padding.
double chest_value(const Vec3& place) {
  if (place.x < 2 || place.y < 2) return place.x < 1 || place.y < 1 ? -3024 : -1000;
  const auto share = [](double outside) { return std::clamp(0.5 - outside / 1.5, 0.0, 1.0); };
  const double outside = outside_airways(place);
  const bool lung = std::abs(place.x - 60) > 14 && std::abs(place.x - 60) < 55 && place.y > 5 && place.z < 85;
  const bool hole = distance(place, Vec3{91, 24, 37}) < 2;
  const double solid = lung ? (hole ? 0 : share(outside - 1)) : 1;
  const double air = share(std::min({outside, kOesophagus.outside(place), kPharynx.outside(place)}));
  return -980 + 1000 * std::max(solid - air, 0.0);
}

Image chest(double noise) {
  const Image clean = make_image<float>(kChest, [](Index x, Index y, Index z) {
    return chest_value(Index3{x, y, z}.as<double>());
  });
  std::mt19937 random(1);
  std::normal_distribution<double> normal(0, noise);
  const auto* value = clean.data<float>();
  return make_image<std::int16_t>(kChest, [&](Index, Index, Index) { return *value++ + normal(random); });
}

Analysis airways_of(const Context& context, const Image& image, AnalyzeOptions options = {}) {
  options.preset = Preset::airway;
  return analyze(context, image, options);
}

std::string refusal(const Context& context, const Image& image, const AnalyzeOptions& options = {}) {
  try {
    airways_of(context, image, options);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_no_leak(const Analysis& analysis) {
  const Index3 size = analysis.mask.geometry().size;
  const auto* set = analysis.mask.data<std::uint8_t>();
  double farthest = 0;
  for (Index at = 0; at < size.x * size.y * size.z; ++at) {
    const Index3 voxel{at % size.x, at / size.x % size.y, at / size.x / size.y};
    if (set[at] != 0)
      farthest =
          std::max(farthest, outside_airways(analysis.mask.geometry().index_to_world(voxel.as<double>())));
  }
  // The lumen may bulge into the hole.
  EXPECT_LT(farthest, 3);
}

TUBULA_BACKEND_SUITE(Airway, both_devices());

TEST(AirwayFront, GivesTheSameLumenOnAnyNumberOfThreads) {
  const Image image = chest(100);
  const Image alone = airways_of(Context({.threads = 1}), image).mask;
  const Image shared = airways_of(Context(), image).mask;
  EXPECT_EQ(std::memcmp(shared.bytes(), alone.bytes(), alone.byte_count()), 0);
}

TEST_P(Airway, FindsTheTreeAndNothingElse) {
  for (const double noise : {15.0, 100.0}) {
    const Analysis analysis = airways_of(context(), chest(noise));
    EXPECT_EQ(analysis.graph.branches.size(), kAirways.size()) << noise;
    expect_no_leak(analysis);
    const AnalyzeOptions settings = analysis.settings.value_or(AnalyzeOptions{});
    EXPECT_EQ(settings.denoise, noise > 50);
    ASSERT_EQ(settings.seeds.size(), 1U);
    EXPECT_LT(kAirways[0].outside(settings.seeds[0]), -3);
    for (const Branch& branch : analysis.graph.branches) {
      const std::size_t middle = branch.points.size() / 2;
      const WalledTube& tube = *std::ranges::min_element(
          kAirways, {}, [&](const WalledTube& t) { return t.outside(branch.points[middle]); });
      EXPECT_NEAR(branch.radii[middle], tube.radius, 0.4);
    }
  }
}

Vec3 root_of(const Analysis& analysis) {
  EXPECT_EQ(analysis.measures.roots.size(), 1U);
  return analysis.graph.nodes.at(analysis.measures.roots.at(0)).position;
}

bool holds(const Analysis& analysis, const Vec3& place) {
  const Geometry& geometry = analysis.mask.geometry();
  const Index3 voxel = (geometry.world_to_index(place) + Vec3{0.5, 0.5, 0.5}).as<Index>();
  return analysis.mask
             .data<std::uint8_t>()[(voxel.z * geometry.size.y + voxel.y) * geometry.size.x + voxel.x] != 0;
}

TEST_P(Airway, EverySeedGivesTheTreeFromTheTopOfTheTrachea) {
  const Image image = chest(15);
  // The trachea and its rim, the carina, a main bronchus and the rim of the other, and a twig.
  for (const Vec3& seed : std::vector<Vec3>{
           {60, 24, 108}, {66, 24, 90}, {60, 24, 66}, {48, 24, 56}, {72, 28, 56}, {30, 31, 18}}) {
    SCOPED_TRACE(testing::Message() << seed.x << "," << seed.y << "," << seed.z);
    const Analysis analysis = airways_of(context(), image, {.seeds = {seed}});
    EXPECT_EQ(analysis.graph.branches.size(), kAirways.size());
    EXPECT_TRUE(holds(analysis, {60, 24, 108}));
    EXPECT_LT(distance(root_of(analysis), Vec3{60, 24, 108}), 8);
    expect_no_leak(analysis);
  }
  EXPECT_LT(distance(root_of(airways_of(context(), image, {.roots = {{32, 36, 10}}})), Vec3{32, 36, 10}), 4);
}

/// The chest with a neck, whose airway has the half-widths that `outline` gives for each height. Two rails of
/// the table lie behind.
Image long_chest(const std::function<std::pair<double, double>(double)>& outline) {
  return make_image<float>({.size = {120, 80, 220}}, [&](Index x, Index y, Index z) {
    const Vec3 place = Index3{x, y, z}.as<double>();
    const double rail = std::hypot(std::abs(place.x - 60) - 30, place.y - 68);
    if (y >= 56) return rail > 7 && rail < 10 ? 100.0 : -1000.0;
    if (z < 76 || x < 2 || y < 2 || (z < 85 && std::abs(x - 60) > 14)) return chest_value(place);
    const auto [wide, deep] = outline(place.z);
    const double outside =
        (std::hypot((place.x - 60) / wide, (place.y - 24) / deep) - 1) * std::min(wide, deep);
    return -980 + 1000 * std::clamp(0.5 + outside / 1.5, 0.0, 1.0);
  });
}

TEST_P(Airway, ATracheaOfAnyShapeEndsAtTheVocalCords) {
  constexpr double kCords = 185;
  const auto bump = [](double offset, double width) { return std::exp(-std::pow(offset / width, 4)); };
  struct Shape {
    const char* name;
    double wide, deep, length;
  };
  for (const Shape& shape : {Shape{"even", 7, 7, 30}, Shape{"sabre", 3, 13, 30}, Shape{"wide", 17, 15, 30},
                             Shape{"stenosis", 2.5, 2.5, 8}}) {
    SCOPED_TRACE(shape.name);
    const Image image = long_chest([&](double z) {
      const double plain = 7 - 3.5 * bump(z - kCords, 6) + std::clamp(z - kCords - 8, 0.0, 3.0);
      const double share = bump(z - 115, shape.length);
      return std::pair(std::lerp(plain, shape.wide, share), std::lerp(plain, shape.deep, share));
    });
    for (const std::vector<Vec3>& seeds : {std::vector<Vec3>{}, {{60, 24, 66}}}) {
      const Analysis analysis = airways_of(context(), image, {.seeds = seeds});
      for (double z = 66; z < kCords - 5; ++z) ASSERT_TRUE(holds(analysis, {60, 24, z})) << z;
      EXPECT_TRUE(holds(analysis, {60, 24 + 0.7 * shape.deep, 115}));
      EXPECT_TRUE(holds(analysis, {36, 24, 46}) && holds(analysis, {84, 24, 46}));
      EXPECT_FALSE(holds(analysis, {60, 24, kCords + 10}));
      EXPECT_FALSE(holds(analysis, {30, 68, 100}));
      EXPECT_LT(distance(root_of(analysis), Vec3{60, 24, kCords}), 12);
    }
  }
}

TEST_P(Airway, AShortTracheaIsStillTheRoot) {
  const Analysis analysis = airways_of(context(), crop(chest(15), {0, 0, 0}, {120, 56, 84}));
  EXPECT_TRUE(holds(analysis, {36, 24, 46}) && holds(analysis, {84, 24, 46}));
  EXPECT_LT(distance(root_of(analysis), Vec3{60, 24, 83}), 4);
  expect_no_leak(analysis);
}

TEST_P(Airway, PaddingWithZerosDoesNotHideTheNoise) {
  const Image noisy = chest(100);
  const auto* value = noisy.data<std::int16_t>();
  const Image padded = make_image<std::int16_t>(
      {.size = {120, 200, 130}}, [&](Index, Index y, Index) { return y < kChest.size.y ? *value++ : 0; });
  const AnalyzeOptions plain = airways_of(context(), noisy).settings.value_or(AnalyzeOptions{});
  const AnalyzeOptions found = airways_of(context(), padded).settings.value_or(AnalyzeOptions{});
  EXPECT_EQ(found.denoise, true);
  EXPECT_NEAR(found.low_contrast.value_or(0), plain.low_contrast.value_or(0), 10);
}

TEST_P(Airway, FindsShortStubsButNoPocketBehindAWall) {
  constexpr WalledTube kStub{{72, 24, 56}, {72, 18, 56}, 1};
  constexpr WalledTube kPocket{{48, 18, 56}, {48, 13, 56}, 1};
  const Image plain = chest(15);
  const auto* value = plain.data<std::int16_t>();
  const Image image = make_image<std::int16_t>(kChest, [&](Index x, Index y, Index z) {
    const Vec3 place = Index3{x, y, z}.as<double>();
    const double outside = std::min(kStub.outside(place), kPocket.outside(place));
    return std::min<double>(*value++, -980 + 1000 * std::max(0.5 + outside / 1.5, 0.0));
  });
  const Analysis analysis = airways_of(context(), image);
  const auto at = [&](Index x, Index y) {
    return analysis.mask.data<std::uint8_t>()[(56 * kChest.size.y + y) * kChest.size.x + x];
  };
  EXPECT_EQ(at(72, 18), 1);
  EXPECT_EQ(at(48, 15), 0);
}

TEST_P(Airway, DoesNotDependOnHowTheScanIsStored) {
  const Image upright = chest(15);
  Geometry turned = kChest;
  turned.size = {130, 120, 56};
  turned.origin = {119, 0, 129};
  turned.direction = {Vec3{0, 0, -1}, Vec3{-1, 0, 0}, Vec3{0, 1, 0}};
  const Image stored = to_host(context(), from_canonical(context(), upright, turned));
  EXPECT_EQ(values_of<std::uint8_t>(context(), to_canonical(context(), airways_of(context(), stored).mask)),
            values_of<std::uint8_t>(context(), airways_of(context(), upright).mask));
  // Nor on a header that has lost the directions.
  EXPECT_EQ(airways_of(context(), stored.with_geometry({.size = turned.size})).graph.branches.size(),
            kAirways.size());
}

TEST_P(Airway, ACroppedScanGivesWhatItHoldsOrAsksForASeed) {
  const Image image = chest(15);
  const Image neck = crop(image, {0, 0, 88}, kChest.size);
  EXPECT_THAT(refusal(context(), neck), HasSubstr("branches into a lung; give a point"));
  EXPECT_EQ(airways_of(context(), neck, {.seeds = {{60, 24, 100}}}).graph.branches.size(), 1U);
  EXPECT_THAT(refusal(context(), crop(image, {0, 0, 60}, {30, 56, 100})),
              HasSubstr("no column of air that is"));
  const Analysis one_lung = airways_of(context(), crop(image, {48, 0, 0}, {120, 56, 100}));
  EXPECT_GE(one_lung.graph.branches.size(), 5U);
  expect_no_leak(one_lung);
}

TEST_P(Airway, HonoursSeedsAndWithin) {
  const Image image = chest(15);
  const Analysis seeded = airways_of(context(), image, {.seeds = {{32, 25, 36}, {20, 40, 70}}});
  EXPECT_GE(seeded.graph.branches.size(), kAirways.size());
  EXPECT_THAT(seeded.warnings, testing::ElementsAre(HasSubstr("20,40,70")));
  EXPECT_THAT(refusal(context(), image, {.seeds = {{60, 10, 100}}}), HasSubstr("HU) is in no airway"));

  const Image upper = make_image<std::uint8_t>(kChest, [](Index, Index, Index z) { return z > 30; });
  const Analysis limited = airways_of(context(), image, {.within = upper});
  EXPECT_EQ(limited.graph.branches.size(), 7U);
  const auto* mask = limited.mask.data<std::uint8_t>();
  EXPECT_EQ(std::count(mask, mask + 31 * kChest.size.x * kChest.size.y, 1), 0);
}

TEST_P(Airway, RefusesWhatIsNoChestCt) {
  const Image image = chest(15);
  EXPECT_THAT(refusal(context(), crop(image, {0, 0, 5}, {120, 56, 6})), HasSubstr("3D"));
  EXPECT_THAT(refusal(context(), random_mask(kChest, 0.5, 1)), HasSubstr("Hounsfield"));
  EXPECT_THAT(refusal(context(), image.with_geometry({.size = kChest.size, .units = Units::pixels})),
              HasSubstr("spacing"));
  EXPECT_THAT(refusal(context(), image, {.sigmas = {1}}), HasSubstr("sigmas does not apply"));
}

}  // namespace tubula::test::airway_test
