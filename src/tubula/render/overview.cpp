#include "tubula/render/overview.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/render/panel.hpp"

namespace tubula {
namespace {

constexpr double kLongestSide = 600;
constexpr Index kGap = 8;
constexpr Colour kCenterline{255, 214, 0};
constexpr Colour kJunction{255, 40, 40};
constexpr Colour kEnd{40, 130, 255};

/// The index axes of a panel.
struct View {
  int depth;
  int across;
  int vertical;

  bool upward() const { return vertical == 2; }
};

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

/// Takes world positions to a panel's pixels.
class PanelMapping {
 public:
  PanelMapping(const Geometry& geometry, const Index3& pixels, const View& view) : origin_(geometry.origin) {
    const Vec3 pixels_per_voxel = pixels.as<double>() / geometry.size.as<double>();
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 moved = origin_;
      moved[axis] += 1;
      const Vec3 step = geometry.world_to_index(moved) * pixels_per_voxel;
      to_x_[axis] = step[view.across];
      to_y_[axis] = step[view.vertical];
    }
    origin_x_ = (pixels_per_voxel[view.across] - 1) / 2;
    origin_y_ = (pixels_per_voxel[view.vertical] - 1) / 2;
    if (view.upward()) {
      to_y_ = -to_y_;
      origin_y_ = static_cast<double>(pixels[view.vertical] - 1) - origin_y_;
    }
  }

  PanelPoint operator()(const Vec3& position) const {
    const Vec3 offset = position - origin_;
    return {static_cast<float>(origin_x_ + dot(to_x_, offset)),
            static_cast<float>(origin_y_ + dot(to_y_, offset))};
  }

 private:
  Vec3 origin_;
  Vec3 to_x_;
  Vec3 to_y_;
  double origin_x_;
  double origin_y_;
};

void draw_branch(Panel& panel, const PanelMapping& mapping, const Branch& branch) {
  if (branch.points.empty()) return;
  // Chords this short look like the curve, and dense points would only cost time.
  constexpr float kShortestChord = 3;
  PanelPoint from = mapping(branch.points.front());
  for (const Vec3& point : branch.points) {
    const PanelPoint to = mapping(point);
    if (std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)) < kShortestChord &&
        &point != &branch.points.back())
      continue;
    panel.draw_line(from, to, kCenterline);
    from = to;
  }
}

void draw_graph(Panel& panel, const PanelMapping& mapping, const Graph& graph) {
  for (const Branch& branch : graph.branches) draw_branch(panel, mapping, branch);
  // Dots shrink as they multiply, or they would hide the vessels.
  const float radius = graph.nodes.size() < 200 ? 2.5F : graph.nodes.size() < 1000 ? 1.7F : 1.1F;
  for (const Node& node : graph.nodes) {
    if (node.kind != NodeKind::loop)
      panel.draw_dot(mapping(node.position), radius, node.kind == NodeKind::junction ? kJunction : kEnd);
  }
}

/// The image's extent along each axis in pixels of the picture. All panels share one scale.
Index3 size_in_pixels(const Geometry& geometry) {
  Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  if (geometry.dimension() == 2) extent.z = 0;
  const double scale = kLongestSide / std::max({extent.x, extent.y, extent.z});
  Index3 pixels;
  for (int axis = 0; axis < 3; ++axis) pixels[axis] = std::max<Index>(1, std::lround(extent[axis] * scale));
  return pixels;
}

}  // namespace

Image draw_overview(const Projections& projections, const Graph& graph) {
  const Geometry& geometry = projections.geometry;
  std::vector<View> views{{2, 0, 1}, {1, 0, 2}, {0, 1, 2}};
  if (geometry.dimension() == 2) views.resize(1);
  const Index3 pixels = size_in_pixels(geometry);
  Index3 size{-kGap, 0, 1};
  for (const View& view : views) {
    size.x += kGap + pixels[view.across];
    size.y = std::max(size.y, pixels[view.vertical]);
  }

  Image picture({.size = size, .units = Units::pixels}, PixelType::uint8, 3);
  const Window window = fit_to_vessels(window_of(projections, views), projections, graph);
  Index left = 0;
  for (const View& view : views) {
    Panel panel(picture, left, (size.y - pixels[view.vertical]) / 2, pixels[view.across],
                pixels[view.vertical]);
    panel.show(projections.along[view.depth], window, view.upward());
    draw_graph(panel, PanelMapping(geometry, pixels, view), graph);
    left += pixels[view.across] + kGap;
  }
  return picture;
}

Image render_overview(const Context& context, const Image& image, const Graph& graph) {
  return draw_overview(project(context, image), graph);
}

}  // namespace tubula
