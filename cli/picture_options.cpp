#include "cli/picture_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/render/survey.hpp"

namespace tubula::cli {

void declare_window(Arguments& arguments, std::optional<Window>& window) {
  const auto ends = std::make_shared<std::vector<double>>();
  Declaration& option = arguments.numbers(
      {"--window", "LO,HI", "The grey values shown as black and white (default from the image)"}, *ends,
      {-1e30, 1e30}, {2});
  option.store = [ends, &window, store = option.store](const std::string& text) {
    store(text);
    window = {static_cast<float>(ends->front()), static_cast<float>(ends->back())};
    if (window->high > window->low) return;
    throw Error(ErrorKind::usage,
                fmt::format("--window cannot be {}; give the low value and then a higher one", text));
  };
}

void declare_point(Arguments& arguments, const Spelling& spelling, std::vector<double>& point) {
  arguments.numbers(spelling, point, {-1e9, 1e9}, {2, 3});
}

std::optional<Vec3> point_in(const Geometry& geometry, const std::vector<double>& point,
                             std::string_view option) {
  if (point.empty()) return std::nullopt;
  if (point.size() == 3) return Vec3{point[0], point[1], point[2]};
  if (geometry.dimension() == 2) return Vec3{point[0], point[1], geometry.origin.z};
  throw Error(ErrorKind::usage, fmt::format("{} has 2 numbers but the image is 3D; give X,Y,Z", option));
}

std::vector<double> as_list(const Vec3& vector) {
  // Adding zero takes the sign off a negative zero.
  return {vector.x + 0.0, vector.y + 0.0, vector.z + 0.0};
}

Image placed_as_its_graph(const Image& image) {
  std::vector<std::string> warnings;
  return placed_for_measuring(image, warnings);
}

void require_overlap(const Geometry& geometry, const std::vector<Vec3>& points,
                     const std::filesystem::path& path) {
  if (points.empty()) return;
  std::vector<Vec3> indices;
  indices.reserve(points.size());
  for (const Vec3& point : points) indices.push_back(geometry.world_to_index(point));
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    const auto [least, most] =
        std::ranges::minmax(indices, {}, [&](const Vec3& index) { return index[axis]; });
    if (most[axis] >= -0.5 && least[axis] <= static_cast<double>(geometry.size[axis]) - 0.5) continue;
    throw Error(
        ErrorKind::input,
        fmt::format("{} lies outside the image; give one that was made from this image, and check any --roi",
                    path.string()));
  }
}

Graph read_graph_of(const Geometry& geometry, const std::filesystem::path& path) {
  Graph graph = read_graph(path);
  if (graph.dimension == geometry.dimension() && graph.units == geometry.units) {
    std::vector<Vec3> points;
    for (const Branch& branch : graph.branches)
      points.insert(points.end(), branch.points.begin(), branch.points.end());
    require_overlap(geometry, points, path);
    return graph;
  }
  throw Error(ErrorKind::input, fmt::format("{} is {}D in {} but the image is {}D in {}; give this image's "
                                            "graph, and the --spacing that it was made with",
                                            path.string(), graph.dimension, name(graph.units),
                                            geometry.dimension(), name(geometry.units)));
}

Analysis find_vessels(const Session& session, const Context& context, const Image& image) {
  session.note("finding the vessels first; --graph takes them from an earlier analysis");
  const bool is_mask =
      survey(with_room_for(context, sizeof(float) * image.geometry().voxel_count()), image).is_mask;
  return is_mask ? analyze_mask(context, image) : analyze(context, image);
}

Context with_room_for(const Context& context, std::size_t bytes) {
  return context.device() == Device::cuda || has_room(context, bytes) ? context : overflow_context(context);
}

}  // namespace tubula::cli
