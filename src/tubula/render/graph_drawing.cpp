#include "tubula/render/graph_drawing.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/graph/crossings.hpp"

namespace tubula {
namespace {

constexpr Colour kFork{255, 40, 40};
constexpr Colour kCrossing{40, 230, 70};
constexpr Colour kEnd{40, 130, 255};

/// Takes world positions to a panel's pixels.
class PanelMapping {
 public:
  explicit PanelMapping(const Geometry& panel) : origin_(panel.origin) {
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 moved = origin_;
      moved[axis] += 1;
      const Vec3 step = panel.world_to_index(moved);
      to_x_[axis] = step.x;
      to_y_[axis] = step.y;
    }
  }

  PanelPoint operator()(const Vec3& position) const {
    const Vec3 offset = position - origin_;
    return {static_cast<float>(dot(to_x_, offset)), static_cast<float>(dot(to_y_, offset))};
  }

 private:
  Vec3 origin_;
  Vec3 to_x_;
  Vec3 to_y_;
};

void draw_branch(Panel& panel, const PanelMapping& mapping, const Branch& branch, const Colour& colour) {
  if (branch.points.empty()) return;
  // Chords this short look like the curve, and dense points would only cost time.
  constexpr float kShortestChord = 3;
  PanelPoint from = mapping(branch.points.front());
  for (const Vec3& point : branch.points) {
    const PanelPoint to = mapping(point);
    if (std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)) < kShortestChord &&
        &point != &branch.points.back())
      continue;
    panel.draw_line(from, to, colour);
    from = to;
  }
}

}  // namespace

Index3 size_in_pixels(const Geometry& geometry, double longest_side) {
  Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  if (geometry.dimension() == 2) extent.z = 0;
  const double scale = longest_side / std::max({extent.x, extent.y, extent.z});
  Index3 pixels;
  for (int axis = 0; axis < 3; ++axis) pixels[axis] = std::max<Index>(1, std::lround(extent[axis] * scale));
  return pixels;
}

Geometry panel_geometry(const Geometry& geometry, const Index3& pixels, const View& view) {
  const Vec3 voxels_per_pixel = geometry.size.as<double>() / pixels.as<double>();
  const Vec3 spacing = voxels_per_pixel * geometry.spacing;
  Vec3 first = (voxels_per_pixel - Vec3{1, 1, 1}) * 0.5;
  if (view.upward()) first.z = static_cast<double>(geometry.size.z - 1) - first.z;
  const auto& direction = geometry.direction;
  return {.size = {pixels[view.across], pixels[view.vertical], 1},
          .spacing = {spacing[view.across], spacing[view.vertical], 1},
          .origin = geometry.index_to_world(first),
          .direction = {direction[view.across], direction[view.vertical] * (view.upward() ? -1.0 : 1.0),
                        direction[view.depth]},
          .units = geometry.units};
}

void draw_graph(Panel& panel, const Geometry& geometry, const Index3& pixels, const View& view,
                const Graph& graph, const GraphStyle& style) {
  const PanelMapping mapping(panel_geometry(geometry, pixels, view));
  for (const Branch& branch : graph.branches) draw_branch(panel, mapping, branch, style.centerline);
  if (graph.nodes.empty()) return;
  const std::vector<bool> crossings = find_crossings(graph);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (node.kind == NodeKind::loop) continue;
    const PanelPoint centre = mapping(node.position);
    if (style.outlined) panel.draw_dot(centre, style.dot_radius + 1, {0, 0, 0});
    panel.draw_dot(centre, style.dot_radius,
                   crossings[i]                      ? kCrossing
                   : node.kind == NodeKind::junction ? kFork
                                                     : kEnd);
  }
}

}  // namespace tubula
