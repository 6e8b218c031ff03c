#include "tubula/segment/grow.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/segment/grow/flood.hpp"

namespace tubula::grow_test {

using test::make_image;
using test::values_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Bytes = std::vector<std::uint8_t>;

TUBULA_BACKEND_SUITE(Grow, test::every_backend());
TUBULA_BACKEND_SUITE(GrowLarge, test::both_devices());

/// The seeds, and the admitted voxels that they reach, one at a time.
Bytes serial_flood(const Index3& size, const std::vector<Index3>& seeds,
                   const std::function<bool(const Index3&)>& admits) {
  Bytes region(size.x * size.y * size.z);
  const Grid<std::uint8_t> grid{region.data(), size};
  std::vector<Index3> stack = seeds;
  for (const Index3& seed : seeds) grid(seed.x, seed.y, seed.z) = 1;
  const std::vector<Index3> steps = test::neighbour_steps(Connectivity::faces);
  while (!stack.empty()) {
    const Index3 voxel = stack.back();
    stack.pop_back();
    for (const Index3& step : steps) {
      const Index3 next = voxel + step;
      if (!grid.contains(next.x, next.y, next.z) || grid(next.x, next.y, next.z) != 0 || !admits(next))
        continue;
      grid(next.x, next.y, next.z) = 1;
      stack.push_back(next);
    }
  }
  return region;
}

template <class T>
auto values_at(const Image& image) {
  return [grid = read_grid<T>(image)](const Index3& voxel) {
    return static_cast<double>(grid(voxel.x, voxel.y, voxel.z));
  };
}

template <class T>
double gradient_at(const Image& image, const Index3& voxel) {
  const Geometry& geometry = image.geometry();
  const auto value = values_at<T>(image);
  double squares = 0;
  for (int axis = 0; axis < 3; ++axis) {
    Index3 before = voxel;
    Index3 after = voxel;
    before[axis] = std::max<Index>(voxel[axis] - 1, 0);
    after[axis] = std::min(voxel[axis] + 1, geometry.size[axis] - 1);
    squares += std::pow((value(after) - value(before)) / (2 * geometry.spacing[axis]), 2);
  }
  return std::sqrt(squares);
}

void expect_growth(const Context& context, const Image& image, GrowOptions options,
                   const std::vector<Index3>& seeds, const Bytes& expected) {
  for (const Index3& seed : seeds)
    options.seeds.push_back(image.geometry().index_to_world(seed.as<double>()));
  const Growth region = grow(context, image, options);
  EXPECT_EQ(region.voxels, std::ranges::count(expected, 1));
  EXPECT_TRUE(values_of<std::uint8_t>(context, region.mask) == expected);
}

/// Corners, and both sides of a corner between tiles.
std::vector<Index3> awkward_seeds(const Index3& size) {
  std::vector<Index3> seeds{{0, 0, 0}, {0, 0, 0}, {127, 127, 7}, {64, 32, 8}, size};
  for (Index3& seed : seeds) {
    for (int axis = 0; axis < 3; ++axis) seed[axis] = std::min(seed[axis], size[axis] - 1);
  }
  return seeds;
}

const std::vector<Index3> kSizes{{1, 1, 1},     {300, 1, 1}, {1, 300, 1}, {1, 1, 40},   {257, 261, 1},
                                 {128, 130, 1}, {63, 33, 9}, {64, 32, 8}, {131, 67, 19}};
/// 180 tiles: a large GPU has a block for each, but not for each of their patches.
constexpr Index3 kMiddleSize{323, 147, 41};

/// The band admits barely enough voxels for them to connect, so paths wind through the tiles again and again.
template <class T>
void expect_band_equals_flood(const Context& context, const Index3& size) {
  std::mt19937 random(size.x);
  const std::vector<Index3> seeds = awkward_seeds(size);
  const double high = size.z == 1 ? 73 : 45;
  const Image image =
      make_image<T>({.size = size, .spacing = {0.5, 0.75, 2}}, [&](Index x, Index y, Index z) {
        return std::ranges::count(seeds, Index3{x, y, z}) > 0 ? 10 : random() % 100;
      });
  const auto value = values_at<T>(image);
  expect_growth(context, image, {.rule = GrowRule::band, .band = {{10, high}}}, seeds,
                serial_flood(size, seeds, [&](const Index3& voxel) {
                  return value(voxel) >= 10 && value(voxel) <= high;
                }));
}

TEST_P(Grow, BandEqualsASerialFloodFill) {
  for (const Index3& size : kSizes) expect_band_equals_flood<std::int16_t>(context(), size);
  expect_band_equals_flood<std::int16_t>(context(), kMiddleSize);
  expect_band_equals_flood<std::int32_t>(context(), kSizes.back());
  expect_band_equals_flood<float>(context(), kSizes.back());
  expect_band_equals_flood<std::uint8_t>(context(), kSizes.back());
}

template <class T>
void expect_classic_equals_flood(const Context& context, const Index3& size) {
  std::mt19937 random(size.y);
  const Image image = make_image<T>({.size = size, .spacing = {0.7, 0.8, 1.3}}, [&](Index, Index, Index) {
    return static_cast<double>(random() % 20000) / 8 - 900;
  });
  const Grid<const T> grid = read_grid<T>(image);
  double steepest = 0;
  for (Index i = 0; i < grid.count(); ++i)
    steepest = std::max(steepest, gradient_at<T>(image, grid.voxel(i)));
  const std::vector<Index3> seeds = awkward_seeds(size);
  for (const double k : {0.38, 0.52}) {
    expect_growth(context, image, {.rule = GrowRule::classic, .k = k}, seeds,
                  serial_flood(size, seeds, [&](const Index3& voxel) {
                    return gradient_at<T>(image, voxel) < k * steepest;
                  }));
  }
}

TEST_P(Grow, ClassicEqualsASerialFloodFill) {
  for (const Index3& size : kSizes) expect_classic_equals_flood<std::int16_t>(context(), size);
  expect_classic_equals_flood<std::int16_t>(context(), kMiddleSize);
  expect_classic_equals_flood<float>(context(), kSizes.back());
}

TEST_P(Grow, AGradientAtTheLimitStopsTheRegion) {
  const std::vector<float> row{0, 0, 0, 9, 9, 9, 19, 19, 19, 219, 219};
  const Image image = make_image<float>({.size = {11, 1, 1}}, [&](Index x, Index, Index) { return row[x]; });
  expect_growth(context(), image, {.rule = GrowRule::classic}, {{0, 0, 0}},
                {1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0});
}

/// Grows through a mask of one piece, as bits and as a band.
void expect_whole(const Context& context, const Image& mask, const Index3& seed) {
  const Bytes whole = values_of<std::uint8_t>(context, mask);
  const auto value = values_at<std::uint8_t>(mask);
  ASSERT_TRUE(serial_flood(mask.geometry().size, {seed},
                           [&](const Index3& voxel) { return value(voxel) == 1; }) == whole);
  expect_growth(context, mask, {.rule = GrowRule::band, .band = {{1, 1}}}, {seed}, whole);
  const BitMask bits = pack_bits(context, mask);
  const Flood flood = tubula::flood(context, {}, {.bits = bits.grid()}, {seed});
  EXPECT_TRUE(values_of<std::uint8_t>(context, unpack_bits(context, flood.region, mask.geometry())) == whole);
}

TEST_P(Grow, FollowsASpiralToItsEnd) {
  constexpr Index kSide = 301;
  Image spiral({.size = {kSide, kSide, 1}}, PixelType::uint8);
  Index3 place{kSide / 2, kSide / 2, 0};
  Index3 heading{1, 0, 0};
  for (Index leg = 2; leg < 2 * (kSide / 2); ++leg, heading = {-heading.y, heading.x, 0}) {
    for (Index step = 0; step < leg / 2 * 2; ++step, place += heading)
      write_grid<std::uint8_t>(spiral)(place.x, place.y, 0) = 1;
  }
  expect_whole(context(), spiral, {kSide / 2, kSide / 2, 0});
}

/// Corridors between the voxels of even indices, dug depth first.
Image maze(const Index3& size) {
  Image image({.size = size}, PixelType::uint8);
  const Grid<std::uint8_t> grid = write_grid<std::uint8_t>(image);
  std::mt19937 random(1);
  std::vector<Index3> steps = test::neighbour_steps(Connectivity::faces);
  grid(0, 0, 0) = 1;
  for (std::vector<Index3> path{{0, 0, 0}}; !path.empty();) {
    std::ranges::shuffle(steps, random);
    const auto step = std::ranges::find_if(steps, [&](const Index3& tried) {
      const Index3 cell = path.back() + tried * Index{2};
      return grid.contains(cell.x, cell.y, cell.z) && grid(cell.x, cell.y, cell.z) == 0;
    });
    if (step == steps.end()) {
      path.pop_back();
      continue;
    }
    const Index3 door = path.back() + *step;
    const Index3 cell = path.emplace_back(door + *step);
    grid(door.x, door.y, door.z) = grid(cell.x, cell.y, cell.z) = 1;
  }
  return image;
}

TEST_P(Grow, FindsEveryCorridorOfAMaze) {
  expect_whole(context(), maze({271, 265, 1}), {0, 0, 0});
  expect_whole(context(), maze({133, 71, 21}), {132, 70, 20});
}

TEST_P(GrowLarge, VisitsOnlyTilesThatItReaches) {
  // 648 tiles are more than a GPU has blocks. The tube runs through nine of them.
  const Image tube = make_image<std::int16_t>({.size = {256, 576, 72}}, [](Index x, Index y, Index) {
    return std::abs(x - 90) < 5 && std::abs(y - 48) < 5;
  });
  const auto band = [](float value) {
    return Admission{.test = Admission::Test::band, .low = value, .high = value};
  };
  const Flood flood = tubula::flood(context(), tube, band(1), {{90, 48, 3}});
  EXPECT_EQ(flood.tally.voxels, 9 * 9 * 72);
  EXPECT_EQ(flood.tally.tile_visits, 9);
  EXPECT_EQ(tubula::flood(context(), tube, band(0), {{0, 0, 0}}).tally.voxels, (256 * 576 - 9 * 9) * 72);
}

TEST_P(Grow, NamesSeedsThatFailWithPositionAndValue) {
  const Image step = make_image<std::int16_t>({.size = {20, 10, 5}, .origin = {-30, 0, 100}},
                                              [](Index x, Index, Index) { return x < 10 ? -700 : 40; });
  const Vec3 in_air{-28, 3, 102};
  const Vec3 at_edge{-20, 3, 102};
  const auto in_band = [&](const std::vector<Vec3>& seeds) {
    return grow(context(), step, {seeds, GrowRule::band, {}, {{-1000, -500}}});
  };
  const auto names_edge = AllOf(HasSubstr("seed at -20,3,102 mm"), HasSubstr("value 40"));
  EXPECT_THAT([&] { in_band({at_edge}); },
              ThrowsMessage<Error>(AllOf(names_edge, HasSubstr("-1000 to -500"))));
  EXPECT_THAT(
      [&] {
        in_band({in_air, {-28, 3, 105}});
      },
      ThrowsMessage<Error>(HasSubstr("-28,3,105 mm is outside")));
  EXPECT_THAT([&] { in_band({{NAN, 3, 102}}); }, ThrowsMessage<Error>(HasSubstr("is outside")));
  const Growth air = in_band({in_air, at_edge});
  EXPECT_EQ(air.voxels, 500);
  EXPECT_THAT(air.warnings, ElementsAre(names_edge));
  // The classic rule keeps its seeds, and grows on from them.
  const Growth tissue = grow(context(), step, {{at_edge}, GrowRule::classic});
  EXPECT_EQ(tissue.voxels, 451);
  EXPECT_THAT(tissue.warnings, ElementsAre(AllOf(names_edge, HasSubstr("gradient of 370"))));
}

}  // namespace tubula::grow_test
