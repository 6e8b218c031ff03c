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

void draw_graph(Panel& panel, const Geometry& geometry, const Index3& pixels, const View& view,
                const Graph& graph, const GraphStyle& style) {
  const PanelMapping mapping(geometry, pixels, view);
  for (const Branch& branch : graph.branches) draw_branch(panel, mapping, branch, style.centerline);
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
