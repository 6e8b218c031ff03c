#include "cli/options/picture_options.hpp"

#include <memory>

#include "tubula/core/message.hpp"
#include "tubula/io/graph_io.hpp"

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
    throw usage_error("--window cannot be {}; give the low value and then a higher one", text);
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
  throw usage_error("{} has 2 numbers but the image is 3D; give X,Y,Z", option);
}

std::vector<double> as_list(const Vec3& vector) {
  // Adding zero takes the sign off a negative zero.
  return {vector.x + 0.0, vector.y + 0.0, vector.z + 0.0};
}

Graph read_graph_of(const Geometry& geometry, const std::filesystem::path& path) {
  Graph graph = read_graph(path);
  check_belongs(graph, geometry, path.string());
  return graph;
}

void announce_analysis(const Session& session) {
  session.note("finding the vessels first; --graph takes them from an earlier analysis");
}

}  // namespace tubula::cli
