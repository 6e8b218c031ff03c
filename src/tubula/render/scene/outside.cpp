#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/overview/projection.hpp"
#include "tubula/render/ray_caster.hpp"
#include "tubula/render/reformat/resample.hpp"
#include "tubula/render/scene/scene.hpp"

namespace tubula {
namespace {

constexpr Colour kWhite{255, 255, 255};
constexpr Colour kOnGrey{255, 90, 40};
// Leaves room for the letters.
constexpr double kSceneMargin = 0.05;

struct Model {
  RayCaster caster;
  RayStyle style;
};

Model model_of(const Context& context, const Scene& scene, const Subject& subject) {
  const RenderOptions& options = scene.options;
  const Survey& found = leading_survey(scene, subject);
  const bool as_mask = found.is_mask && !options.window && !options.level;
  const auto content = [&] {
    return crop(subject.image, subject.survey.content.begin, subject.survey.content.end);
  };
  if (options.mode == RenderMode::mip) {
    const Window window = options.window.value_or(found.projection);
    return {{context, as_mask ? to_float(context, to_mask(context, content())) : floats_of(context, subject)},
            {RayMode::maximum, window.low, window.high}};
  }
  const RayCaster caster(context, as_mask ? smooth_mask(context, content()) : floats_of(context, subject));
  if (options.mode == RenderMode::volume) {
    const Window window = options.window.value_or(as_mask ? Window{0.35F, 0.8F} : found.volume);
    return {caster, {RayMode::volume, window.low, window.high}};
  }
  const float level = options.level.value_or(found.level);
  return {caster, {options.mode == RenderMode::walls ? RayMode::walls : RayMode::surface, level, level}};
}

/// For a view along an index axis, the maxima along it as one voxel as deep as the volume. Rays through that
/// are far quicker, and noise shows no grid from being interpolated first.
std::optional<RayCaster> flattened(const Context& context, const Image& floats, const Vec3& ahead) {
  const Geometry& geometry = floats.geometry();
  for (int axis = 0; axis < 3; ++axis) {
    const auto count = static_cast<double>(geometry.size[axis]);
    const double drift = norm(cross(geometry.direction[axis], ahead)) * geometry.spacing[axis] * count;
    if (drift > geometry.finest_spacing() / 10) continue;
    Geometry slab = geometry;
    slab.origin += geometry.direction[axis] * (geometry.spacing[axis] * (count - 1) / 2);
    slab.spacing[axis] *= count;
    slab.size[axis] = 1;
    Image maxima(slab, PixelType::float32);
    std::ranges::copy(project(context, floats).along[axis].values, maxima.data<float>());
    return RayCaster(context, to_device(context, maxima));
  }
  return std::nullopt;
}

/// For each camera, points that span what it sees of the models.
std::vector<std::vector<Vec3>> visible_points(const Context& context, const std::vector<Model>& models,
                                              const std::vector<Pose>& cameras, const Lens& lens) {
  std::vector<std::vector<Vec3>> points(cameras.size());
  for (const Model& model : models) {
    const Image depths = to_host(
        context, model.caster.render(cameras, lens, model.style, {.colour = false, .depth = true}).depth);
    const Grid<const float> depth = read_grid<float>(depths);
    for (Index offset = 0; offset < depth.count(); ++offset) {
      if (std::isinf(depth.data[offset])) continue;
      const Index3 pixel = depth.voxel(offset);
      const Pose& camera = cameras[pixel.z];
      const Vec3 centre = camera.position +
                          camera.right * ((static_cast<double>(pixel.x) - lens.cx) / lens.fx) +
                          camera.down * ((static_cast<double>(pixel.y) - lens.cy) / lens.fy) +
                          camera.ahead * depth.data[offset];
      // What is thinner than a pixel may reach a little further.
      const Vec3 slack = (camera.right + camera.down) * (3 / lens.fx);
      points[pixel.z].insert(points[pixel.z].end(), {centre - slack, centre + slack});
    }
  }
  return points;
}

Window depth_range(const std::vector<Vec3>& points, const Pose& camera) {
  Window range{FLT_MAX, -FLT_MAX};
  for (const Vec3& point : points) {
    const auto depth = static_cast<float>(dot(point - camera.position, camera.ahead));
    range = {std::min(range.low, depth), std::max(range.high, depth)};
  }
  return range;
}

/// A centerline is dimmed where another vessel passes in front of its own.
void draw_centerlines(Canvas& panel, const Scene& scene, const Lens& lens, const Pose& camera,
                      const Image& depths) {
  const double voxel = scene.subjects.front().image.geometry().coarsest_spacing();
  const Grid<const float> depth = read_grid<float>(depths);
  const bool is_mip = scene.options.mode == RenderMode::mip;
  stroke_centerlines(panel, scene.options.graph, lens, camera, [&](const Vec3& pixel, double radius) {
    const Vec3 fine =
        (pixel + Vec3{0.5, 0.5, 0}) * static_cast<double>(depth.size.x) / static_cast<double>(lens.width);
    if (is_mip || !(fine.x >= 0 && fine.y >= 0 && fine.x < static_cast<double>(depth.size.x) &&
                    fine.y < static_cast<double>(depth.size.y)))
      return 1.0F;
    const double buried =
        (pixel.z - depth(static_cast<Index>(fine.x), static_cast<Index>(fine.y), 0)) / (radius + voxel);
    return static_cast<float>(std::clamp(2 - buried / 2, 0.3, 0.95));
  });
  panel.ink(is_mip ? kOnGrey : kWhite);
}

}  // namespace

Panels render_outside(const Context& context, const Scene& scene) {
  constexpr Index kPreviewSide = 384;
  const RenderOptions& options = scene.options;
  std::vector<Model> models;
  std::vector<Vec3> corners;
  Panels result;
  for (const Subject& subject : scene.subjects) {
    const RayStyle& style = models.emplace_back(model_of(context, scene, subject)).style;
    result.windows.push_back({style.low, style.high});
    const std::vector<Vec3> own = corners_of(subject.image.geometry(), subject.survey.content);
    corners.insert(corners.end(), own.begin(), own.end());
  }
  if (options.at) require_within(scene.subjects.front().image.geometry(), *options.at, "the point");
  double reach = 0;
  for (const Vec3& corner : corners) reach = std::max(reach, distance(corner, corners.front()));
  for (const Side side : options.views) {
    Pose& camera = result.cameras.emplace_back(seen_from(side, options.azimuth, options.elevation));
    camera.position = corners.front() - camera.ahead * (1.01 * reach);
  }

  // A projection shows the whole field. The other modes close in on what a quick look finds.
  std::vector<std::vector<Vec3>> points(result.cameras.size());
  if (options.mode != RenderMode::mip) {
    const Lens preview = frame(result.cameras, std::vector(points.size(), corners), 0,
                               {.width = kPreviewSide, .height = kPreviewSide});
    points = visible_points(context, models, result.cameras, preview);
  }
  std::ranges::replace(points, std::vector<Vec3>(), corners);
  result.lens = frame(result.cameras, points, kSceneMargin, options);

  // Outlines need more rays than pixels. A projection does only if it is coarser than the voxels.
  const bool is_fine = result.lens.fx * scene.subjects.front().image.geometry().finest_spacing() >= 1;
  const Index factor = options.mode == RenderMode::mip && is_fine ? 1 : 2;
  const bool has_graph = !options.graph.branches.empty();
  for (Model& model : models) {
    for (std::size_t view = 0; view < result.cameras.size(); ++view) {
      const Pose& camera = result.cameras[view];
      const Window range = depth_range(points[view], camera);
      model.style.fade_from = range.low;
      model.style.fade_to = range.high;
      const auto flat = options.mode == RenderMode::mip
                            ? flattened(context, model.caster.floats(), camera.ahead)
                            : std::nullopt;
      const RayFrames frames =
          flat.value_or(model.caster)
              .render({&camera, 1}, result.lens.finer(factor), model.style, {.depth = has_graph});
      Canvas& panel = result.panels.emplace_back(to_host(context, frames.colour), factor);
      if (has_graph) draw_centerlines(panel, scene, result.lens, camera, to_host(context, frames.depth));
    }
  }
  return result;
}

}  // namespace tubula
