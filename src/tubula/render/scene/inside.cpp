#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/edit/route.hpp"
#include "tubula/render/ray_caster.hpp"
#include "tubula/render/reformat/resample.hpp"
#include "tubula/render/scene/scene.hpp"

namespace tubula {
namespace {

struct CameraLumen {
  RayCaster caster;
  float level;  ///< In the image's own values.
  float sign;   ///< -1 if the caster has them negated.
};

/// The wall's grey value, and whether the lumen is brighter.
struct Wall {
  float level;
  bool is_darker;
};

/// Looks around in all directions, most of which meet the wall and what lies behind it.
Wall find_wall(const Context& context, const Image& floats, const Vec3& eye, std::optional<float> level) {
  constexpr int kDirections = 128;
  constexpr Index kSamples = 64;
  constexpr Index kNearSamples = 3;
  const double step = std::max(0.3, floats.geometry().finest_spacing() / 2);
  std::vector<SampleRow> rows;
  for (int i = 0; i < kDirections; ++i) {
    const double z = (2 * i + 1.0) / kDirections - 1;
    const double angle = 2 * std::numbers::pi * std::numbers::phi * i;
    const double aside = std::sqrt(1 - z * z);
    rows.push_back({eye, Vec3{aside * std::cos(angle), aside * std::sin(angle), z} * step});
  }
  const std::vector<float> values = sample_rows(context, floats, rows, kSamples, NAN);
  std::vector<float> near;
  std::vector<float> lowest(kDirections, FLT_MAX);
  std::vector<float> highest(kDirections, -FLT_MAX);
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i])) continue;
    if (i % kSamples < kNearSamples) near.push_back(values[i]);
    lowest[i / kSamples] = std::min(lowest[i / kSamples], values[i]);
    highest[i / kSamples] = std::max(highest[i / kSamples], values[i]);
  }
  const float lumen = quantile(near, 0.5);
  if (level) return {*level, lumen > *level};
  const float below = quantile(lowest, 0.7);
  const float above = quantile(highest, 0.3);
  const bool is_darker = lumen - below > above - lumen;
  return {(lumen + (is_darker ? below : above)) / 2, is_darker};
}

CameraLumen lumen_around_camera(const Context& context, const Subject& subject, const Vec3& eye,
                                std::optional<float> level) {
  require_within(subject.image.geometry(), eye, "the camera at");
  if (subject.survey.is_mask && !level) {
    const Image content = crop(subject.image, subject.survey.content.begin, subject.survey.content.end);
    const Image smooth = smooth_mask(context, content);
    // A mask may also be that of the wall.
    const bool is_set = sample_rows(context, smooth, {{eye}}, 1, 0).front() > 0.5F;
    return {{context, is_set ? to_float(context, smooth, true) : smooth}, 0.5F, is_set ? -1.0F : 1.0F};
  }
  const Image floats = floats_of(context, subject);
  const Wall wall = find_wall(context, floats, eye, level);
  return {{context, wall.is_darker ? to_float(context, floats, true) : floats},
          wall.level,
          wall.is_darker ? -1.0F : 1.0F};
}

/// The points of the wall that some cameras at one place see, measured from there.
std::vector<Vec3> wall_points(const Context& context, const CameraLumen& lumen,
                              const std::vector<Pose>& cameras, double degrees) {
  const Lens lens = Lens::pinhole(32, 32, degrees);
  const RayStyle style{RayMode::lumen, lumen.sign * lumen.level};
  const Image depths =
      to_host(context, lumen.caster.render(cameras, lens, style, {.colour = false, .depth = true}).depth);
  const Grid<const float> depth = read_grid<float>(depths);
  std::vector<Vec3> points;
  for (Index offset = 0; offset < depth.count(); ++offset) {
    const Vec3 pixel = depth.voxel(offset).as<double>();
    const Pose& camera = cameras[offset / (lens.width * lens.height)];
    const Vec3 gaze = camera.ahead + camera.right * ((pixel.x - lens.cx) / lens.fx) +
                      camera.down * ((pixel.y - lens.cy) / lens.fy);
    if (!std::isinf(depth.data[offset])) points.push_back(gaze * depth.data[offset]);
  }
  return points;
}

/// The direction in which the lumen goes on furthest. Throws if the eye is not in one.
Vec3 deepest_direction(const Context& context, const CameraLumen& lumen, const Vec3& eye) {
  std::vector<Pose> cameras;
  for (int side = 0; side < 6; ++side)
    cameras.emplace_back(seen_from(static_cast<Side>(side))).position = eye;
  const std::vector<Vec3> points = wall_points(context, lumen, cameras, 90);
  const auto length = [](const Vec3& point) { return norm(point); };
  const bool is_enclosed = std::ssize(points) > 32 * 32 * 6 / 2;
  if (!is_enclosed || length(std::ranges::min(points, {}, length)) == 0) {
    throw input_error(
        "the camera at {:g},{:g},{:g} is not in a lumen with a wall at {:g}; give <at> a point in one, or "
        "the wall's grey value with <level>",
        eye.x, eye.y, eye.z, lumen.level);
  }
  return std::ranges::max(points, {}, length);
}

}  // namespace

Panels render_inside(const Context& context, const Scene& scene) {
  const RenderOptions& options = scene.options;
  Vec3 eye = options.at.value_or(Vec3{});
  std::optional<Vec3> toward = options.toward;
  if (!options.at) {
    // A little way in, clear of the vessel's end.
    const Branch route = main_route(options.graph);
    const double diameter = 2 * std::ranges::max(route.radii);
    const double start = std::min(diameter, route.length() / 4);
    const Branch stretch = stretch_of(route, start, start + 1.5 * diameter);
    eye = stretch.points.front();
    toward = toward.value_or(stretch.points.back());
  }
  if (toward == eye)
    throw usage_error("the camera cannot look at its own place; give <toward> another point");

  Panels result{.lens = Lens::pinhole(options.width, options.height, options.field_of_view)};
  RayStyle style{.mode = RayMode::lumen};
  std::optional<float> first_level = options.level;
  for (const Subject& subject : scene.subjects) {
    const bool follows =
        &leading_survey(scene, subject) == &scene.subjects.front().survey && !subject.survey.is_mask;
    const CameraLumen lumen =
        lumen_around_camera(context, subject, eye, follows ? first_level : options.level);
    if (result.cameras.empty()) {
      first_level = lumen.level;
      const Vec3 deepest = deepest_direction(context, lumen, eye);
      result.cameras = {looking_along(eye, toward ? *toward - eye : deepest)};
      // The light is set as a camera would set its exposure.
      std::vector<float> distances;
      for (const Vec3& point : wall_points(context, lumen, result.cameras, options.field_of_view))
        distances.push_back(static_cast<float>(norm(point)));
      if (!distances.empty()) style.light_reach = 1.2F * quantile(distances, 0.5);
    }
    style.low = lumen.sign * lumen.level;
    result.windows.push_back({lumen.level, lumen.level});
    result.panels.emplace_back(
        to_host(context, lumen.caster.render(result.cameras, result.lens.finer(2), style).colour), 2);
  }
  return result;
}

}  // namespace tubula
