#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/draw/label_groups.hpp"

namespace tubula {

/// Takes world positions to a panel's pixels, with the distance away from the viewer as z.
class PanelMapping {
 public:
  explicit PanelMapping(const Geometry& panel);

  Vec3 operator()(const Vec3& position) const {
    const Vec3 offset = position - origin_;
    return {dot(rows_[0], offset), dot(rows_[1], offset), dot(rows_[2], offset)};
  }

 private:
  Vec3 origin_;
  std::array<Vec3, 3> rows_;
};

/// The graph over the part of a view that `panel` covers. Wider vessels get wider lines, and nearer ones
/// brighter. The more crowded the lines, the thinner they are, and the darker the view. With labels, lines
/// have their colours. Without, they are yellow, or white on a photograph, and where there is room forks are
/// marked red, crossings green and ends blue.
Canvas draw_graph(const Context& context, const Image& view, const Geometry& panel, const Graph& graph,
                  const LabelGroups& labels);

}  // namespace tubula
