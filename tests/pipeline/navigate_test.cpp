#include "tubula/pipeline/navigate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/backends.hpp"
#include "support/tubes.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/navigate/register/wall.hpp"
#include "tubula/render/scene/viewpoint.hpp"

namespace tubula::navigate_test {

constexpr Vec3 kCarina{0, 0, 0};
constexpr Vec3 kRightFork{-13, 2, -20};
constexpr Vec3 kLeftFork{24, -3, -19};
/// Without its last tube, the airway would look the same upside down.
const test::Tubes kAirway{
    {{0, 4, 44}, {1, 0, 20}, 7},    {{1, 0, 20}, kCarina, 7},         {kCarina, kRightFork, 5.5},
    {kCarina, kLeftFork, 4.5},      {kRightFork, {-30, 8, -24}, 3.5}, {kRightFork, {-16, -5, -40}, 4},
    {kLeftFork, {36, -14, -24}, 3}, {kLeftFork, {32, 6, -36}, 3},     {kCarina, {3, -15, -16}, 3.5}};
constexpr Geometry kGrid{.size = {100, 44, 104}, .spacing = {0.8, 0.8, 1}, .origin = {-37, -20, -48}};
const Camera kCamera{112, 96, 62, 62, 57, 46, {-0.1, 0.01, 0, 0, 0}};

const Image& airway_mask() {
  static const Image mask = test::tube_mask(kGrid, kAirway);
  return mask;
}

/// The exact distance to the wall from within, and the wall's outward normal.
double room_at(const Vec3& point, Vec3& normal) {
  double room = -INFINITY;
  for (const test::Tube& tube : kAirway) {
    const TubeSegment axis{tube.from, tube.to};
    const Vec3 outward = point - axis.position_at(axis.nearest_fraction(point));
    if (tube.radius - norm(outward) <= room) continue;
    room = tube.radius - norm(outward);
    normal = outward;
  }
  normal = normalized(normal);
  return room;
}

/// The analytic airway, mottled, and lit from beside the lens. It shares nothing with the virtual views.
Image filmed(const Pose& pose) {
  Image frame({.size = {kCamera.width, kCamera.height, 1}, .units = Units::pixels}, PixelType::uint8);
  const auto pixels = write_grid<std::uint8_t>(frame);
  for (Index y = 0; y < kCamera.height; ++y) {
    for (Index x = 0; x < kCamera.width; ++x) {
      const auto ray = kCamera.ray({static_cast<double>(x), static_cast<double>(y)});
      if (!ray || std::hypot(x - 56, y - 48) > 60) continue;
      const Vec3 direction = normalized(pose.to_patient(*ray));
      Vec3 at = pose.position;
      Vec3 normal;
      for (double room = 1; room > 0.02; at += direction * room) room = room_at(at, normal);
      const Vec3 beam = at - pose.position - pose.right * 0.8;
      const double colour =
          1 +
          0.15 * std::sin(1.7 * at.x + 2 * std::sin(0.9 * at.z)) * std::sin(1.3 * at.z + 2 * std::sin(at.y)) +
          0.1 * std::sin(2.3 * at.y + 3 * std::sin(0.7 * at.x + 1.1 * at.z));
      const double light =
          colour * (0.1 + std::max(0.0, dot(normal, normalized(beam)))) * 20 / (20 + dot(beam, beam));
      pixels(x, y, 0) = static_cast<std::uint8_t>(std::min(255.0, 330 * std::pow(light, 0.55)));
    }
  }
  return frame;
}

/// Rolling and swaying, from the trachea at 0 to most of the way to a fork at 1.
Pose flown(double time, const Vec3& fork) {
  const auto place = [&](double t) {
    return Vec3{1, 0, 24} * ((1 - t) * (1 - t)) + Vec3{0, 0, -1} * (2 * t * (1 - t)) + fork * (0.6 * t * t);
  };
  const Vec3 position = place(time);
  return looking_along(position, place(time + 0.1) - position)
      .moved({std::sin(7 * time), 0.7 * std::cos(5 * time), 0}, {0.1 * std::sin(6 * time), 0, 0})
      .moved({}, {0, 0, 2 + time});
}

struct Shot {
  Pose pose;
  Image frame;
};

const std::vector<Shot>& flight() {
  static const std::vector<Shot> all = [] {
    std::vector<Shot> shots;
    shots.reserve(48);
    for (int i = 0; i < 48; ++i)
      shots.push_back({flown(i / 48.0, kRightFork), filmed(flown(i / 48.0, kRightFork))});
    return shots;
  }();
  return all;
}

/// Round tubes in so few pixels tell less than a real airway does.
void expect_near(const Placement& placement, const Pose& truth, double millimetres = 1.5,
                 double degrees = 6) {
  EXPECT_LT(distance(placement.pose.position, truth.position), millimetres);
  EXPECT_LT(norm(turn_between(placement.pose, truth)) * 180 / std::numbers::pi, degrees);
}

void expect_found(const Placement& placement, const Pose& truth) {
  EXPECT_FALSE(placement.lost);
  expect_near(placement, truth);
}

NavigateOptions starting_near(const Pose& truth) {
  const Pose guess = truth.moved({1, -1, 1.5}, {0.08, -0.05, 0.1});
  return {.start = guess.position, .start_orientation = guess.quaternion()};
}

template <class Work>
void expect_error(ErrorKind kind, const std::string& words, const Work& work) {
  try {
    work();
    ADD_FAILURE() << "no error about " << words;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind);
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

TUBULA_BACKEND_SUITE(NavigateFit, test::every_backend());
TUBULA_BACKEND_SUITE(Navigate, test::both_devices());

TEST_P(NavigateFit, CorrectsAllSixDegreesOfFreedomByEitherMeasure) {
  const AirwayMap map(context(), airway_mask());
  for (const Similarity similarity : {Similarity::shading, Similarity::mutual_information}) {
    NavigateOptions options = starting_near(flight()[10].pose);
    options.similarity = similarity;
    Navigator navigator(map, kCamera, options);
    navigator.locate(flight()[10].frame);
    expect_near(navigator.locate(flight()[11].frame), flight()[11].pose,
                similarity == Similarity::shading ? 1 : 1.4, 3);
  }
}

TEST_P(Navigate, FindsItsPlaceAndFollowsIntoABronchusInConstantMemory) {
  const AirwayMap map(context(), airway_mask());
  Navigator navigator(map, kCamera);
  std::vector<Index> branches;
  for (const Shot& shot : flight()) {
    const Placement placement = navigator.locate(shot.frame);
    expect_near(placement, shot.pose);
    // A round trachea tells nothing until its fork is near.
    EXPECT_FALSE(placement.lost && branches.size() >= 20);
    branches.push_back(placement.branch);
  }
  EXPECT_NEAR(map.graph().branches[branches.front()].mean_diameter(), 14, 1);
  EXPECT_NEAR(map.graph().branches[branches.back()].mean_diameter(), 11, 1);

  const std::size_t peak = context().peak_memory();
  Placement back;
  for (Index i = std::ssize(flight()) - 1; i >= 0; --i) back = navigator.locate(flight()[i].frame);
  expect_found(back, flight().front().pose);
  EXPECT_EQ(context().peak_memory(), peak);
}

TEST_P(Navigate, PredictionSavesRenders) {
  const AirwayMap map(context(), airway_mask());
  const auto renders = [&](bool predict) {
    NavigateOptions options = starting_near(flight()[0].pose);
    options.predict = predict;
    Navigator navigator(map, kCamera, options);
    Index sum = 0;
    for (int i = 0; i < 30; ++i) sum += navigator.locate(flight()[i].frame).renders;
    return sum;
  };
  EXPECT_LT(renders(true), renders(false));
}

TEST_P(Navigate, SaysThatItIsLostAndFindsTheScopeBackInTheTrachea) {
  Navigator navigator(AirwayMap(context(), airway_mask()), kCamera, starting_near(flight()[40].pose));
  Placement last;
  for (int i = 40; i < 48; ++i) last = navigator.locate(flight()[i].frame);

  Image spoiled(flight()[0].frame.geometry(), PixelType::uint8);
  for (const int contrast : {0, 1, 200}) {
    for (Index i = 0; i < kCamera.width * kCamera.height; ++i)
      spoiled.data<std::uint8_t>()[i] = static_cast<std::uint8_t>(
          contrast > 0 ? 40 + (i / 5 * (i / 5) * 7919 + i / 560 * 31) % contrast : 0);
    const Placement placement = navigator.locate(spoiled);
    EXPECT_TRUE(placement.lost) << contrast;
    EXPECT_LT(distance(placement.pose.position, last.pose.position), 2);
  }
  for (int i = 10; i <= 40; ++i) {
    last = navigator.locate(flight()[i].frame);
    if (i >= 20 || !last.lost) expect_near(last, flight()[i].pose);
  }
  EXPECT_FALSE(last.lost);
}

TEST_P(Navigate, PlansAStabThroughTheNearestWallAndDrawsTheTargetBehindIt) {
  // 5 mm behind the wall of the right main bronchus.
  const Vec3 target = kRightFork * 0.9 + normalized(cross(kRightFork, Vec3{0, 1, 0})) * 10.5;
  Vec3 normal;
  ASSERT_NEAR(room_at(target, normal), -5, 0.3);
  const AirwayMap map(context(), airway_mask());
  NavigateOptions options = starting_near(flight()[5].pose);
  options.target = target;
  Navigator navigator(map, kCamera, options);
  const BiopsyPlan& plan = navigator.plan().value();
  EXPECT_NEAR(room_at(plan.puncture, normal), 0, 0.4);
  EXPECT_GT(plan.depth, 4.4);
  EXPECT_LT(plan.depth, 8);
  EXPECT_LT(plan.angle, 60);
  EXPECT_GT(plan.route.points.front().z, 35);
  for (const Vec3& point : plan.route.points) EXPECT_GT(room_at(point, normal), 3);

  const Shot& shot = flight()[5];
  const Placement placement = navigator.locate(shot.frame);
  EXPECT_NEAR(placement.target_distance.value(), distance(shot.pose.position, target), 1);
  const Image picture = navigator.draw(shot.frame, placement);
  const Index width = picture.geometry().size.x;
  const PicturePoint seen = kCamera.project(shot.pose.to_camera(target - shot.pose.position));
  for (const Index left : {Index{0}, width - kCamera.width}) {
    const auto* pixel =
        picture.data<std::uint8_t>() + 3 * (std::lround(seen.y) * width + left + std::lround(seen.x));
    EXPECT_GT(pixel[1], pixel[2] + 20);
  }

  // A mask on a grid of its own.
  const Geometry grid{.size = {9, 9, 9}, .origin = target - Vec3{4, 4, 4}};
  const Navigator by_mask(map, kCamera, {.target_mask = test::tube_mask(grid, {{target, target, 3}})});
  EXPECT_LT(distance(by_mask.plan().value().puncture, plan.puncture), 1e-3);
}

TEST(NavigateRoute, StartsAtTheTopOfATracheaThatEndsInThinSpurs) {
  test::Tubes tubes = kAirway;
  tubes.front().from = {0.5, 2, 32};
  for (const double side : {-14, 14}) tubes.push_back({tubes.front().from, {side, 2, 50}, 1.2});
  const AirwayMap map(Context(), test::tube_mask(kGrid, tubes));
  const Navigator navigator(map, kCamera, {.target = kLeftFork + Vec3{0, 0, 9}});
  const Branch& route = navigator.plan().value().route;
  EXPECT_GT(route.points.front().z, 25);
  EXPECT_LT(route.points.back().z, 0);
}

TEST_P(Navigate, ACameraSlidesAlongTheWallAndNeverPassesIt) {
  const Wall wall(context(), airway_mask());
  Vec3 normal;
  const Vec3 slid = wall.slide({0, 0, 16}, {0, 14, 6});
  EXPECT_NEAR(room_at(slid, normal), 0.3, 0.35);
  EXPECT_LT(slid.z, 8);
  // Both ends are in the lumen, in different lungs.
  EXPECT_LT(wall.slide({-16, -5, -38}, {32, 6, -35}).x, 0);
}

TEST_P(Navigate, GreyValuesMoveTheWallOfAMaskThatIsTooNarrow) {
  const Geometry grid{.size = {31, 31, 20}, .origin = {-15, -15, 0}};
  Image scan = test::tube_scan(grid, {{{0, 0, -9}, {0, 0, 30}, 7}}, 0);
  for (float& value : std::span(scan.data<float>(), grid.voxel_count())) value = (100 - value) / 0.3F;
  const Image mask = test::tube_mask(grid, {{{0, 0, -9}, {0, 0, 30}, 6.5}});
  const auto radius = [](const Wall& wall) {
    return norm(wall.exit({0, 0, 10}, {12, 5, 10}).value() - Vec3{0, 0, 10});
  };
  EXPECT_LT(radius(Wall(context(), mask)), 6.6);
  EXPECT_NEAR(radius(Wall(context(), mask, scan)), 7, 0.15);
}

TEST(NavigateInput, IsRefusedWithItsCause) {
  const Context context;
  const AirwayMap map(context, airway_mask());
  const auto with = [&](const NavigateOptions& options) {
    return [=] { return Navigator(map, kCamera, options); };
  };
  const Image blank({.size = {8, 8, 8}}, PixelType::uint8);
  expect_error(ErrorKind::input, "3D image", [&] { return AirwayMap(context, flight()[0].frame); });
  expect_error(ErrorKind::input, "no airway", [&] { return AirwayMap(context, blank); });
  expect_error(ErrorKind::input, "from the nearest airway", with({.start = Vec3{60, 0, 30}}));
  expect_error(ErrorKind::input, "from the nearest airway", with({.target = Vec3{0, 900, 0}}));
  expect_error(ErrorKind::input, "without a place", with({.target_mask = flight()[0].frame}));
  expect_error(ErrorKind::input, "empty", with({.target_mask = blank}));
  expect_error(ErrorKind::usage, "no rotation",
               with({.start = kCarina, .start_orientation = Quaternion{0, 0, 0, 0}}));
  expect_error(ErrorKind::input, "112x96", [&] { Navigator(map, kCamera).locate(blank); });
}

}  // namespace tubula::navigate_test
