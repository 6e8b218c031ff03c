#include "tubula/render/scene/scene.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tubula/core/message.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/draw/lettering.hpp"

namespace tubula {
namespace {

/// From the front, unless the image is a slab that would be seen on edge.
Side natural_side(const Geometry& geometry) {
  Vec3 extent;
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 edge =
        geometry.direction[axis] * (geometry.spacing[axis] * static_cast<double>(geometry.size[axis]));
    extent += {std::abs(edge.x), std::abs(edge.y), std::abs(edge.z)};
  }
  if (extent.y < 3 * std::min(extent.x, extent.z)) return Side::anterior;
  return extent.x < extent.z ? Side::left : Side::inferior;
}

RenderOptions completed(RenderOptions options, const std::vector<Image>& images) {
  const Geometry& geometry = images.front().geometry();
  const bool is_flat = geometry.dimension() == 2;
  for (const Image& image : images) {
    if (image.geometry().dimension() != geometry.dimension() || image.geometry().units != geometry.units) {
      throw input_error(
          "the images cannot be shown side by side; give two 2D images or two volumes, in the same unit");
    }
  }
  if (is_flat && options.mode != RenderMode::mip && options.mode != RenderMode::slices)
    throw usage_error("the image is 2D and this <mode> needs a volume; leave it out");
  if (is_flat && (!options.views.empty() || options.azimuth != 0 || options.elevation != 0))
    throw usage_error("a 2D image is shown in its own plane; leave out <view> and <turn>");
  if (!options.graph.branches.empty() && options.graph.dimension != geometry.dimension()) {
    throw input_error("the graph is {}D and the image {}D; give this image's graph", options.graph.dimension,
                      geometry.dimension());
  }
  if (is_flat) options.mode = RenderMode::slices;
  if (options.views.empty()) {
    options.views = {natural_side(geometry)};
    if (options.mode == RenderMode::slices && !is_flat)
      options.views = {Side::inferior, Side::anterior, Side::left};
  }
  if (options.width == 0) options.width = options.views.size() == 1 ? 1024 : 640;
  if (options.height == 0) {
    options.height = options.width;
    if (is_flat) {
      const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
      const double scale = static_cast<double>(options.width) / std::max(extent.x, extent.y);
      options.width = std::max<Index>(1, std::lround(extent.x * scale));
      options.height = std::max<Index>(1, std::lround(extent.y * scale));
    }
  }
  return options;
}

}  // namespace

Rendering render(const Context& context, const std::vector<Image>& images, const RenderOptions& options) {
  if (images.empty()) throw usage_error("there is no image to render");
  Scene scene{.options = completed(options, images)};
  for (const Image& image : images) {
    // Bytes are surveyed as they are: they may be a large mask, of which little is needed.
    const Image floats = image.type() == PixelType::uint8 ? Image() : to_float(context, image);
    scene.subjects.push_back({image, floats, survey(context, image, floats)});
  }
  const RenderMode mode = scene.options.mode;
  Panels result = mode == RenderMode::slices   ? render_slices(context, scene)
                  : mode == RenderMode::inside ? render_inside(context, scene)
                                               : render_outside(context, scene);

  Rendering rendering{.cameras = result.cameras, .windows = result.windows};
  if (result.lens.parallel) rendering.pixel_size = 1 / result.lens.fx;
  const std::size_t views = result.cameras.size();
  std::vector<Canvas> panels;
  for (std::size_t view = 0; view < views; ++view) {
    for (std::size_t subject = 0; subject < images.size(); ++subject) {
      Canvas& panel = panels.emplace_back(std::move(result.panels[subject * views + view]));
      if (options.orientation_letters) draw_orientation(panel, result.cameras[view]);
      if (options.scale_bar && rendering.pixel_size)
        draw_scale_bar(panel, *rendering.pixel_size, images.front().geometry().units);
    }
  }
  const std::size_t columns = images.size() > 1 ? images.size()
                              : views == 4      ? 2
                                                : std::min<std::size_t>(views, 3);
  rendering.picture = tiled(panels, static_cast<Index>(columns)).picture();
  return rendering;
}

const Survey& leading_survey(const Scene& scene, const Subject& subject) {
  const Survey& first = scene.subjects.front().survey;
  const Window& a = first.slices;
  const Window& b = subject.survey.slices;
  const float shared = std::min(a.high, b.high) - std::max(a.low, b.low);
  const bool alike =
      first.is_mask == subject.survey.is_mask && shared > std::max(a.high - a.low, b.high - b.low) / 3;
  return alike ? first : subject.survey;
}

Image floats_of(const Context& context, const Subject& subject) {
  return subject.floats.empty() ? to_float(context, subject.image) : subject.floats;
}

std::vector<Vec3> corners_of(const Geometry& geometry, const VoxelBox& box) {
  std::vector<Vec3> corners;
  for (int corner = 0; corner < 8; ++corner) {
    Vec3 index;
    for (int axis = 0; axis < 3; ++axis)
      index[axis] = static_cast<double>((corner >> axis & 1) != 0 ? box.end[axis] : box.begin[axis]) - 0.5;
    corners.push_back(geometry.index_to_world(index));
  }
  return corners;
}

Lens frame(std::vector<Pose>& cameras, const std::vector<std::vector<Vec3>>& points, double margin,
           const RenderOptions& options) {
  double pixel_size = 0;
  for (std::size_t view = 0; view < cameras.size(); ++view) {
    Pose& camera = cameras[view];
    for (const auto& [axis, pixels] :
         {std::pair{camera.right, options.width}, {camera.down, options.height}}) {
      double least = DBL_MAX;
      double most = -DBL_MAX;
      for (const Vec3& point : points[view]) {
        least = std::min(least, dot(point, axis));
        most = std::max(most, dot(point, axis));
      }
      const double middle = options.at && options.zoom != 1 ? dot(*options.at, axis) : (least + most) / 2;
      camera.position += axis * (middle - dot(camera.position, axis));
      pixel_size = std::max(pixel_size, (most - least) / static_cast<double>(pixels));
    }
  }
  return Lens::orthographic(options.width, options.height, pixel_size * (1 + 2 * margin) / options.zoom);
}

void stroke_centerlines(Canvas& canvas, const Graph& graph, const Lens& lens, const Pose& camera,
                        const std::function<float(const Vec3&, double)>& opacity) {
  constexpr double kPixelsPerStroke = 3;
  constexpr double kMostStrokes = 4096;
  const float thickness = std::max(1.0F, letter_height(canvas) / 14);
  for (const TubeSegment& segment : segments_of(graph)) {
    const Vec3 start = to_pixel(lens, camera, segment.start);
    const Vec3 along = to_pixel(lens, camera, segment.end) - start;
    const int strokes =
        1 + static_cast<int>(std::fmin(std::hypot(along.x, along.y) / kPixelsPerStroke, kMostStrokes));
    for (int i = 0; i < strokes; ++i) {
      const Vec3f from = (start + along * i / strokes).as<float>();
      const Vec3f to = (start + along * (i + 1) / strokes).as<float>();
      const double middle = (i + 0.5) / strokes;
      const float shown = opacity(start + along * middle, segment.radius_at(middle));
      if (shown > 0) canvas.stroke({from.x, from.y}, {to.x, to.y}, thickness, shown);
    }
  }
}

void require_within(const Geometry& geometry, const Vec3& point, std::string_view what) {
  const Vec3 index = geometry.world_to_index(point);
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    if (index[axis] >= -0.5 && index[axis] <= static_cast<double>(geometry.size[axis]) - 0.5) continue;
    const Vec3 middle = geometry.index_to_world((geometry.size - Index3{1, 1, 1}).as<double>() / 2);
    throw input_error(
        "{} {:g},{:g},{:g} is outside the image, whose middle is at {:.1f},{:.1f},{:.1f}; give a point in "
        "LPS",
        what, point.x, point.y, point.z, middle.x, middle.y, middle.z);
  }
}

}  // namespace tubula
