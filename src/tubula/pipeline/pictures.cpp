#include "tubula/pipeline/pictures.hpp"

#include <algorithm>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/message.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/render/scene/scene.hpp"
#include "tubula/render/scene/survey.hpp"

namespace tubula {
namespace {

// Floats, and two more volumes of them while a mask is smoothed.
constexpr std::size_t kRenderBytesPerVoxel = 18;
constexpr std::size_t kReformatBytesPerVoxel = 10;

/// The context, or one that keeps its images in temporary files if it is on the CPU and `bytes` do not fit.
Context with_room_for(const Context& context, std::size_t bytes) {
  return context.device() == Device::cuda || has_room(context, bytes) ? context : overflow_context(context);
}

/// What `analyze` finds in a scan, or `graph` in a mask.
Analysis vessels_in(const Context& context, const Image& image) {
  const bool is_mask =
      survey(with_room_for(context, sizeof(float) * image.geometry().voxel_count()), image).is_mask;
  return is_mask ? analyze_mask(context, image) : analyze(context, image);
}

void require_overlap(const Geometry& geometry, const std::vector<Vec3>& points, std::string_view source) {
  if (points.empty()) return;
  std::vector<Vec3> indices;
  indices.reserve(points.size());
  for (const Vec3& point : points) indices.push_back(geometry.world_to_index(point));
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    const auto [least, most] =
        std::ranges::minmax(indices, {}, [&](const Vec3& index) { return index[axis]; });
    if (most[axis] >= -0.5 && least[axis] <= static_cast<double>(geometry.size[axis]) - 0.5) continue;
    throw input_error(
        "{} lies outside the image; give one that was made from this image, and check any <roi>", source);
  }
}

Branch route_in(const Graph& graph, const RouteChoice& choice) {
  if (choice.from && choice.to) return route_between(graph, *choice.from, *choice.to);
  if (!choice.branch) return main_route(graph);
  if (*choice.branch >= 0 && *choice.branch < std::ssize(graph.branches))
    return graph.branches[*choice.branch];
  throw usage_error("there is no branch {}: the graph has {}, numbered from 0; see its branches.csv",
                    *choice.branch, graph.branches.size());
}

}  // namespace

std::string_view name(RenderMode mode) {
  constexpr std::array kNames{"mip", "volume", "surface", "slices", "walls", "inside"};
  return kNames.at(static_cast<std::size_t>(mode));
}

Side side_named(std::string_view word) {
  constexpr std::pair<std::string_view, Side> kSides[] = {
      {"anterior", Side::anterior}, {"posterior", Side::posterior}, {"left", Side::left},
      {"right", Side::right},       {"superior", Side::superior},   {"inferior", Side::inferior},
      {"coronal", Side::anterior},  {"sagittal", Side::left},       {"axial", Side::inferior}};
  for (const auto& [name, side] : kSides) {
    if (word == name) return side;
  }
  throw usage_error(
      "<view> cannot be \"{}\"; give anterior, posterior, left, right, superior, "
      "inferior, axial, coronal or sagittal",
      word);
}

Image placed_as_its_graph(const Image& image) {
  std::vector<std::string> warnings;
  return placed_for_measuring(image, warnings);
}

void check_belongs(const Image& mask, const Geometry& geometry, std::string_view source) {
  const Geometry& grid = mask.geometry();
  require_overlap(geometry, corners_of(grid, {{}, grid.size}), source);
}

void check_belongs(const Graph& graph, const Geometry& geometry, std::string_view source) {
  if (graph.dimension != geometry.dimension() || graph.units != geometry.units) {
    throw input_error(
        "{} is {}D in {} but the image is {}D in {}; give this image's graph, and the <spacing> that it was "
        "made with",
        source, graph.dimension, name(graph.units), geometry.dimension(), name(geometry.units));
  }
  std::vector<Vec3> points;
  for (const Branch& branch : graph.branches)
    points.insert(points.end(), branch.points.begin(), branch.points.end());
  require_overlap(geometry, points, source);
}

void refuse_idle_options(const RenderOptions& options, bool has_mask, bool has_field_of_view) {
  using enum RenderMode;
  const auto only_in = [&](const Message& option, bool given, std::initializer_list<RenderMode> modes) {
    if (!given || std::ranges::count(modes, options.mode) > 0) return;
    throw usage_error("{} does not apply to <mode> {}; leave it out, or choose another mode", option,
                      name(options.mode));
  };
  only_in(worded("<window>"), options.window.has_value(), {mip, volume, slices});
  only_in(worded("<level>"), options.level.has_value(), {surface, walls, inside});
  only_in(worded("<mask>"), has_mask, {slices});
  only_in(worded("<toward>"), options.toward.has_value(), {inside});
  only_in(worded("<fov>"), has_field_of_view, {inside});
  only_in(worded("<view>"), !options.views.empty(), {mip, volume, surface, slices, walls});
  only_in(worded("<turn>"), options.azimuth != 0 || options.elevation != 0,
          {mip, volume, surface, slices, walls});
  only_in(worded("<zoom>"), options.zoom != 1, {mip, volume, surface, slices, walls});
  only_in(worded("<at> without <zoom>"), options.at && options.zoom == 1, {slices, inside});
  if (options.views.size() > 6) throw usage_error("<view> has too many names; give up to six");
}

bool needs_vessels(const RenderOptions& options, const Geometry& geometry) {
  return geometry.dimension() == 3 &&
         (options.mode == RenderMode::walls || (options.mode == RenderMode::inside && !options.at));
}

Rendering render_scan(const Context& context, std::vector<Image> images, RenderOptions options,
                      bool has_graph) {
  Index voxels = options.mask.geometry().voxel_count();
  for (const Image& image : images) voxels += image.geometry().voxel_count();
  if (!has_graph && needs_vessels(options, images.at(0).geometry())) {
    const Analysis analysis = vessels_in(context, images.front());
    options.graph = analysis.graph;
    if (options.mode == RenderMode::walls && !options.level && images.size() == 1) images = {analysis.mask};
  }
  return render(with_room_for(context, kRenderBytesPerVoxel * voxels), images, options);
}

ReformattedScan reformat_scan(const Context& context, const Image& image, const std::optional<Graph>& graph,
                              const RouteChoice& choice, const ReformatOptions& options, bool draws) {
  if (image.geometry().dimension() == 2 && options.angle != 0)
    throw usage_error("<angle> does not apply to a 2D image; leave it out");
  const Branch route = graph ? route_in(*graph, choice) : route_in(vessels_in(context, image).graph, choice);
  const Context roomy = with_room_for(context, kReformatBytesPerVoxel * image.geometry().voxel_count());
  return {(draws ? draw_reformation : straighten)(roomy, image, route, options), route.length()};
}

}  // namespace tubula
