#include "tubula/render/ray_caster.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/render/reformat/resample.hpp"

namespace tubula::test::ray_caster_test {

TUBULA_BACKEND_SUITE(RayCasting, every_backend());

constexpr RayOutputs kEverything{true, true, true};

/// Odd sizes, unequal spacing, and axes that are swapped, turned and mirrored.
const Geometry kOblique{.size = {45, 38, 27},
                        .spacing = {0.7, 0.8, 1.2},
                        .origin = {40, -25, 100},
                        .direction = {Vec3{0, 0.8, 0.6}, Vec3{1, 0, 0}, Vec3{0, -0.6, 0.8}}};
const Vec3 kMiddle = kOblique.index_to_world({22, 18.5, 13});

template <class Function>
Image field(const Function& value) {
  return make_image<float>(kOblique, [&](Index x, Index y, Index z) {
    return value(kOblique.index_to_world(Index3{x, y, z}.as<double>()) - kMiddle);
  });
}

Pose facing_middle(Pose camera) {
  camera.position = kMiddle - camera.ahead * 60;
  return camera;
}

/// Pixel coordinates on the plane z = 1, or in mm for parallel rays.
Vec3 gaze_of(const Lens& lens, Index pixel) {
  const Vec3 place = Index3{pixel % lens.width, pixel / lens.width % lens.height, 0}.as<double>();
  return {(place.x - lens.cx) / lens.fx, (place.y - lens.cy) / lens.fy, lens.parallel ? 0.0 : 1.0};
}

/// The sum of a tent around every voxel.
double interpolate(const Image& image, const Vec3& index) {
  const Index3& size = image.geometry().size;
  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Index3 voxel;
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double whole = std::floor(index[axis]) + (corner >> axis & 1);
      weight *= 1 - std::abs(index[axis] - whole);
      voxel[axis] = std::clamp<Index>(std::lround(whole), 0, size[axis] - 1);
    }
    sum += weight * image.data<float>()[(voxel.z * size.y + voxel.y) * size.x + voxel.x];
  }
  return sum;
}

/// Every half voxel from where the ray enters, with nothing skipped.
double plain_maximum(const Image& image, const Vec3& from, const Vec3& direction) {
  const Vec3 start = kOblique.world_to_index(from);
  const Vec3 step = normalized(kOblique.world_to_index(from + direction) - start) / 2;
  double enter = 0;
  double leave = 1e9;
  for (int axis = 0; axis < 3; ++axis) {
    const double a = (-0.5 - start[axis]) / step[axis];
    const double b = (static_cast<double>(kOblique.size[axis]) - 0.5 - start[axis]) / step[axis];
    enter = std::max(enter, std::min(a, b));
    leave = std::min(leave, std::max(a, b));
  }
  double most = 0;
  for (int i = 0; enter + i <= leave; ++i)
    most = std::max(most, interpolate(image, start + step * (enter + i)));
  return most;
}

TEST_P(RayCasting, SkippingEmptySpaceLosesNoSpeckOfAProjection) {
  std::mt19937 random(1);
  const Image specks = field([&](const Vec3&) {
    return random() % 300 == 0 ? 0.2 + 0.008 * static_cast<double>(random() % 100) : 0;
  });
  const RayCaster caster(context(), to_device(context(), specks));
  const Lens lens = Lens::orthographic(53, 47, 0.913);
  for (const Pose& side :
       {seen_from(Side::left), seen_from(Side::superior), seen_from(Side::posterior, 33, -51)}) {
    const Pose camera = facing_middle(side);
    const auto seen =
        values_of<float>(context(), caster.render({&camera, 1}, lens, {}, kEverything).brightness);
    int lit = 0;
    for (Index i = 0; i < std::ssize(seen); ++i) {
      const Vec3 aside = gaze_of(lens, i);
      const Vec3 from = camera.position + camera.right * aside.x + camera.down * aside.y;
      ASSERT_NEAR(seen[i], plain_maximum(specks, from, camera.ahead), 2e-3) << i;
      lit += seen[i] > 0.1F ? 1 : 0;
    }
    EXPECT_GT(lit, 100);
  }
}

TEST_P(RayCasting, EveryShadedModeShowsABallRoundAndAtItsDepth) {
  constexpr double kRadius = 11;
  const RayCaster caster(context(),
                         to_device(context(), field([](const Vec3& p) { return kRadius - norm(p); })));
  const Lens lens = Lens::orthographic(31, 29, 0.9);
  const Pose camera = facing_middle(seen_from(Side::anterior, 20, 40));
  for (const RayMode mode : {RayMode::surface, RayMode::walls, RayMode::volume}) {
    const RayFrames frames = caster.render({&camera, 1}, lens, {mode, 0, 1}, kEverything);
    const auto depth = values_of<float>(context(), frames.depth);
    const auto colour = values_of<std::uint8_t>(context(), frames.colour);
    for (Index i = 0; i < std::ssize(depth); ++i) {
      const double aside = norm(gaze_of(lens, i));
      if (aside > kRadius) {
        ASSERT_TRUE(std::isinf(depth[i]) && colour[3 * i] == 0) << i;
      } else if (aside < kRadius - 1) {
        ASSERT_NEAR(depth[i], 60 - std::sqrt(kRadius * kRadius - aside * aside),
                    mode == RayMode::volume ? 0.8 : 0.1);
        ASSERT_GT(colour[3 * i], mode == RayMode::walls ? 2 * colour[3 * i + 1] : 40) << i;
      }
    }
    // The light comes from the upper left.
    const auto light = values_of<float>(context(), frames.brightness);
    EXPECT_GT(light[8 * lens.width + 9], 1.3F * light[20 * lens.width + 21]);
  }
}

TEST_P(RayCasting, OnlyWallsShowWhatLiesBehind) {
  const auto middle_pixel = [&](RayMode mode, double inner_radius) {
    const Image shell =
        field([&](const Vec3& p) { return std::max(2 - std::abs(norm(p) - 10), inner_radius - norm(p)); });
    const Pose camera = facing_middle(seen_from(Side::right));
    const RayCaster caster(context(), to_device(context(), shell));
    return values_of<float>(
        context(),
        caster.render({&camera, 1}, Lens::orthographic(1, 1, 1), {mode, 0}, kEverything).brightness)[0];
  };
  EXPECT_EQ(middle_pixel(RayMode::surface, 4), middle_pixel(RayMode::surface, -4));
  EXPECT_GT(middle_pixel(RayMode::walls, 4), middle_pixel(RayMode::walls, -4) + 0.01F);
}

TEST_P(RayCasting, PinholeViewsInACylinderHaveItsDepthAndLighting) {
  constexpr double kRadius = 8;
  const Image wall = field([](const Vec3& p) { return std::hypot(p.x, p.y); });
  const RayCaster caster(context(), to_device(context(), wall));
  const Lens lens{.width = 21, .height = 18, .fx = 9, .fy = 11, .cx = 8.3, .cy = 9.6};
  const std::vector poses{looking_along(kMiddle + Vec3{2, -3, -4}, {0.3, 0.1, 1}),
                          looking_along(kMiddle, {1, 1, 0.2}),
                          looking_along(kMiddle + Vec3{-5, 0, 3}, {0, 0, -1})};
  const RayFrames frames =
      caster.render(poses, lens, {.mode = RayMode::lumen, .low = kRadius, .light_reach = 10}, kEverything);
  const auto depth = values_of<float>(context(), frames.depth);
  const auto light = values_of<float>(context(), frames.brightness);
  ASSERT_EQ(frames.depth.geometry().size, (Index3{21, 18, 3}));
  int checked = 0;
  for (Index i = 0; i < std::ssize(depth); ++i) {
    const Pose& pose = poses[i / (lens.width * lens.height)];
    const Vec3 gaze = gaze_of(lens, i);
    const Vec3 ray = pose.right * gaze.x + pose.down * gaze.y + pose.ahead;
    const Vec3 eye = pose.position - kMiddle;
    const double a = ray.x * ray.x + ray.y * ray.y;
    const double b = ray.x * eye.x + ray.y * eye.y;
    const double z = (std::sqrt(b * b - a * (eye.x * eye.x + eye.y * eye.y - kRadius * kRadius)) - b) / a;
    const Vec3 hit = eye + ray * z;
    if (std::abs(hit.z) > 9) continue;
    ++checked;
    ASSERT_NEAR(depth[i], z, 0.05) << i;
    const double cosine = dot(normalized(ray), Vec3{hit.x, hit.y, 0} / kRadius);
    ASSERT_NEAR(light[i], cosine / (1 + std::pow(z * norm(ray) / 10, 2)), 0.01) << i;
  }
  EXPECT_GT(checked, 500);
}

TEST_P(RayCasting, TinyVolumesAndLostCamerasAreSafe) {
  for (const Index3& size : {Index3{1, 1, 1}, Index3{1, 5, 2}, Index3{4, 1, 17}}) {
    const Image ones = make_image<float>({size}, [](Index, Index, Index) { return 1; });
    const RayCaster caster(context(), to_device(context(), ones));
    const std::vector<Pose> poses{{{0, 0, -3}}, {{0, 0, 30}}, {{NAN, 0, 0}}, {{0, 0, -1e30}}};
    for (const RayMode mode :
         {RayMode::maximum, RayMode::volume, RayMode::surface, RayMode::walls, RayMode::lumen}) {
      const RayFrames frames = caster.render(poses, Lens::pinhole(1, 1, 60), {mode, 0.5F, 1}, kEverything);
      const auto depth = values_of<float>(context(), frames.depth);
      EXPECT_NEAR(depth[0], 2.5, 1e-4);
      EXPECT_TRUE(std::isinf(depth[1]));
    }
  }
}

TEST_P(RayCasting, RowsFollowARampAndMarkWhatIsOutside) {
  const Vec3 slope{1, -2, 0.5};
  const Image ramp = to_device(context(), field([&](const Vec3& p) { return dot(p, slope); }));
  const Vec3 step{0.5, 0.2, -0.1};
  const std::vector<float> values =
      sample_rows(context(), ramp, {{kMiddle, step}, {kMiddle, -step}}, 37, -99);
  for (int i = 0; i < 29; ++i) {
    EXPECT_NEAR(values[i], i * dot(step, slope), 1e-3);
    EXPECT_NEAR(values[37 + i], -i * dot(step, slope), 1e-3);
  }
  EXPECT_EQ(values[36], -99);
}

TEST_P(RayCasting, SmoothingAMaskKeepsThinLinesAndTheSizeOfABall) {
  const Image mask = make_image<std::uint8_t>({{41, 30, 30}}, [](Index x, Index y, Index z) {
    return (x == 2 && y == 2) || (x == y && y == z && x > 20) || std::hypot(x - 30, y - 10, z - 12) < 7 ? 255
                                                                                                        : 0;
  });
  const Image smooth = smooth_mask(context(), mask);
  for (const SampleRow& line : {SampleRow{{2, 2, 3}, {0, 0, 0.25}}, SampleRow{{22, 22, 22}, {0.1, 0.1, 0.1}}})
    EXPECT_GT(std::ranges::min(sample_rows(context(), smooth, {line}, 50, 0)), 0.5F);
  const auto rim = sample_rows(context(), smooth,
                               {{Vec3{30, 10, 12} + Vec3{0.6, 0, 0.8} * 6.7, Vec3{0.6, 0, 0.8} * 0.6}}, 2, 0);
  EXPECT_TRUE(rim[0] > 0.5F && rim[1] < 0.5F) << rim[0] << " " << rim[1];
}

}  // namespace tubula::test::ray_caster_test
