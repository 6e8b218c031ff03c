#include "tubula/render/overview.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/render/graph_drawing.hpp"

namespace tubula {
namespace {

constexpr double kLongestSide = 600;
constexpr Index kGap = 8;
constexpr Colour kCenterline{255, 214, 0};

float percentile(std::vector<float>& samples, Index per_mille) {
  const auto place = samples.begin() + std::ssize(samples) * per_mille / 1000;
  std::ranges::nth_element(samples, place);
  return *place;
}

/// Percentiles of the projections: the background goes dark, and a few bright specks do not dim the rest.
Window window_of(const Projections& projections, const std::vector<View>& views) {
  constexpr std::size_t kSamplesPerView = 4096;
  std::vector<float> samples;
  for (const View& view : views) {
    const std::vector<float>& values = projections.along[view.depth].values;
    // An odd stride does not stay in the same columns of the usual power-of-two widths.
    const std::size_t stride = values.size() / kSamplesPerView | 1;
    for (std::size_t i = 0; i < values.size(); i += stride) samples.push_back(values[i]);
  }
  const Window window{percentile(samples, 100), percentile(samples, 995)};
  if (window.high > window.low) return window;
  const auto [least, most] = std::ranges::minmax(projections.along[2].values);
  return most > least ? Window{least, most} : Window{std::min(least, 0.0F), std::max(most, 1.0F)};
}

/// Lets bone and metal saturate if they are much brighter than the graph's vessels.
Window fit_to_vessels(Window window, const Projections& projections, const Graph& graph) {
  constexpr std::size_t kStride = 32;
  const Geometry& geometry = projections.geometry;
  const Grid<const float> grid{nullptr, geometry.size};
  std::vector<float> samples;
  for (const Branch& branch : graph.branches) {
    for (std::size_t i = 0; i < branch.points.size(); i += kStride) {
      const Vec3 index = geometry.world_to_index(branch.points[i]);
      const Index3 voxel{std::lround(index.x), std::lround(index.y), std::lround(index.z)};
      if (!grid.contains(voxel.x, voxel.y, voxel.z)) continue;
      // The least of the three views is the one that is least hidden.
      samples.push_back(
          std::min({projections.along[0].at(voxel.y, voxel.z), projections.along[1].at(voxel.x, voxel.z),
                    projections.along[2].at(voxel.x, voxel.y)}));
    }
  }
  if (samples.empty()) return window;
  const float high = window.low + 1.6F * (percentile(samples, 700) - window.low);
  if (high > window.low) window.high = std::min(window.high, high);
  return window;
}

}  // namespace

Image draw_overview(const Context& context, const Projections& projections, const Graph& graph,
                    std::vector<Image>* plain) {
  const Geometry& geometry = projections.geometry;
  std::vector<View> views{{2, 0, 1}, {1, 0, 2}, {0, 1, 2}};
  if (geometry.dimension() == 2) views.resize(1);
  const Index3 pixels = size_in_pixels(geometry, kLongestSide);
  Index3 size{-kGap, 0, 1};
  std::vector<Index> lefts;
  for (const View& view : views) {
    lefts.push_back(size.x + kGap);
    size.x += kGap + pixels[view.across];
    size.y = std::max(size.y, pixels[view.vertical]);
  }

  Image picture({.size = size, .units = Units::pixels}, PixelType::uint8, 3);
  const Window window = fit_to_vessels(window_of(projections, views), projections, graph);
  // Dots shrink as they multiply, or they would hide the vessels.
  const float dot_radius = graph.nodes.size() < 200 ? 2.5F : graph.nodes.size() < 1000 ? 1.7F : 1.1F;
  if (plain != nullptr) plain->resize(views.size());
  parallel_for(context, std::ssize(views), 1, [&](Index i, Index) {
    const View& view = views[i];
    Panel panel(picture, lefts[i], (size.y - pixels[view.vertical]) / 2, pixels[view.across],
                pixels[view.vertical]);
    panel.show(context, projections.along[view.depth], window, view.upward());
    if (plain != nullptr) (*plain)[i] = panel.copy(panel_geometry(geometry, pixels, view));
    draw_graph(panel, geometry, pixels, view, graph, {kCenterline, dot_radius});
  });
  return picture;
}

Image render_overview(const Context& context, const Image& image, const Graph& graph) {
  return draw_overview(context, project(context, image), graph);
}

}  // namespace tubula
