#include "tubula/segment/contour.hpp"

#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/tubes.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::contour_test {

TUBULA_BACKEND_SUITE(ContourShapes, both_devices());

constexpr ContourMethod kMethods[] = {ContourMethod::chan_vese, ContourMethod::snake};

double dice(const Image& a, const Image& b) {
  const std::uint8_t* first = a.data<std::uint8_t>();
  const std::uint8_t* second = b.data<std::uint8_t>();
  double both = 0;
  double sum = 0;
  for (Index i = 0; i < a.geometry().voxel_count(); ++i) {
    both += first[i] * second[i];
    sum += first[i] + second[i];
  }
  return 2 * both / sum;
}

Tubes ball(const Vec3& centre, double radius) {
  return {{centre, centre + Vec3{1e-3, 0, 0}, radius}};
}

TEST_P(ContourShapes, OutlinesDiscsOfEverySizeThroughNoise) {
  const Geometry geometry{.size = {203, 181, 1}, .units = Units::pixels};
  for (const double radius : {5, 20, 70}) {
    const Tubes disc = ball({100.3, 90.6, 0}, radius);
    const Image scan = tube_scan(geometry, disc, 60);
    for (const ContourMethod method : kMethods) {
      const Contour result = contour(context(), scan, {{100 + radius / 2, 90, 0}}, {.method = method});
      EXPECT_GT(dice(result.mask, tube_mask(geometry, disc)), 1 - 0.4 / radius) << radius;
      EXPECT_TRUE(result.regions[0].settled);
      EXPECT_NEAR(result.regions[0].inside, 400, 50);
      EXPECT_NEAR(result.regions[0].outside, 100, 15);
    }
  }
}

TEST_P(ContourShapes, FollowsAnObliqueForkOnThickSlicesAndLeavesItsNeighbour) {
  const Geometry geometry{.size = {150, 70, 27}, .spacing = {0.5, 0.6, 1.5}};
  const Tubes fork{
      {{-5, 8, 6}, {40, 18, 18}, 3}, {{40, 18, 18}, {80, 8, 30}, 2.2}, {{40, 18, 18}, {66, 34, 10}, 2}};
  Tubes all = fork;
  all.push_back({{5, 22, 12}, {30, 30, 22}, 2.5});
  const Image scan = tube_scan(geometry, all, 50);
  for (const ContourMethod method : kMethods) {
    const Contour one = contour(context(), scan, {{13, 12, 11}}, {.method = method});
    EXPECT_GT(dice(one.mask, tube_mask(geometry, fork)), 0.92);
    const Contour two = contour(context(), scan, {{13, 12, 11}, {17, 26, 17}}, {.method = method});
    EXPECT_GT(dice(two.mask, tube_mask(geometry, all)), 0.92);
    EXPECT_EQ(two.regions[0].voxels, one.voxels);
    EXPECT_EQ(two.voxels, one.voxels + two.regions[1].voxels);
  }
}

TEST_P(ContourShapes, TreatsADarkRegionAsItsBrightNegative) {
  const Geometry geometry{.size = {60, 50, 1}};
  const Image scan = tube_scan(geometry, {{{10, 10, 0}, {50, 35, 0}, 4}}, 30);
  const Image negative = make_image<float>(
      geometry, [&](Index x, Index y, Index) { return 0.01 * (7 - scan.data<float>()[y * 60 + x]); });
  for (const ContourMethod method : kMethods) {
    EXPECT_GT(dice(contour(context(), scan, {{30, 22, 0}}, {.method = method}).mask,
                   contour(context(), negative, {{30, 22, 0}}, {.method = method}).mask),
              0.99);
  }
}

TEST_P(ContourShapes, TakesMoreAtALowerLevel) {
  const Image hill = make_image<std::uint8_t>({.size = {80, 80, 1}}, [](Index x, Index y, Index) {
    return 200 / (1 + std::exp((std::hypot(x - 40, y - 40) - 15) / 1.5));
  });
  for (const ContourMethod method : kMethods) {
    const auto size_at = [&](double level) {
      return contour(context(), hill, {{40, 40, 0}}, {method, level}).voxels;
    };
    EXPECT_GT(size_at(0.15), size_at(0.5));
    EXPECT_GT(size_at(0.5), size_at(0.85));
  }
}

TEST_P(ContourShapes, SnakeStopsAtAnInnerEdgeThatChanVeseCrosses) {
  const Image steps = make_image<float>({.size = {90, 90, 1}}, [](Index x, Index y, Index) {
    return std::hypot(x - 45, y - 45) < 12 ? 100 : x > 45 && x < 80 && std::abs(y - 45) < 6 ? 55 : 0;
  });
  const auto takes_arm = [&](ContourMethod method) {
    return contour(context(), steps, {{45, 45, 0}}, {method, 0.4}).mask.data<std::uint8_t>()[45 * 90 + 70] ==
           1;
  };
  EXPECT_TRUE(takes_arm(ContourMethod::chan_vese));
  EXPECT_FALSE(takes_arm(ContourMethod::snake));
}

TEST_P(ContourShapes, KeepsOutOfANarrowNeckWhenSmooth) {
  const Geometry geometry{.size = {90, 50, 1}};
  const Tubes shape{ball({22, 25, 0}, 12)[0], ball({68, 25, 0}, 12)[0], {{22, 25, 0}, {68, 25, 0}, 1.5}};
  const Image scan = tube_scan(geometry, shape, 0);
  const Index loose = contour(context(), scan, {{22, 25, 0}}).voxels;
  const Index smooth = contour(context(), scan, {{22, 25, 0}}, {.smoothness = 30}).voxels;
  EXPECT_GT(loose, 900);
  EXPECT_NEAR(smooth, 452, 25);
}

TEST_P(ContourShapes, WorksOnlyNearTheRegion) {
  const Geometry geometry{.size = {400, 400, 200}};
  Image scan(geometry, PixelType::uint8);
  for (Index z = 90; z < 100; ++z) {
    for (Index y = 300; y < 310; ++y)
      std::fill_n(scan.data<std::uint8_t>() + (z * 400 + y) * 400 + 50, 10, 100);
  }
  EXPECT_NEAR(contour(context(), scan, {{55, 305, 95}}).voxels, 1000, 150);
  EXPECT_LT(context().peak_memory(), geometry.voxel_count() / 2);
}

TEST(Contour, DoesNotDependOnTheThreadCount) {
  const Image scan = tube_scan({.size = {90, 40, 30}}, {{{0, 10, 8}, {90, 30, 22}, 5}}, 90);
  const auto run = [&](int threads) {
    return contour(Context({.threads = threads}), scan, {{45, 20, 15}}).mask;
  };
  EXPECT_EQ(dice(run(1), run(3)), 1);
}

TEST(Contour, NamesWhatIsWrong) {
  const Image flat = make_image<float>({.size = {20, 20, 3}}, [](Index, Index, Index) { return 7; });
  const auto message = [&](const std::vector<Vec3>& seeds,
                           const ContourOptions& options = {}) -> std::string {
    try {
      contour(Context(), flat, seeds, options);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_NE(message({}).find("needs a seed"), std::string::npos);
  EXPECT_NE(message({{4, 25, 1}}).find("4,25,1 mm is outside"), std::string::npos);
  EXPECT_NE(message({{NAN, 5, 1}}).find("is outside"), std::string::npos);
  EXPECT_NE(message({{4, 5, 1}}).find("4,5,1 mm has the value 7"), std::string::npos);
  EXPECT_NE(message({{4, 5, 1}}, {.level = 1}).find("level"), std::string::npos);
  EXPECT_NE(message({{4, 5, 1}}, {.smoothness = NAN}).find("smoothness"), std::string::npos);
}

}  // namespace tubula::test::contour_test
