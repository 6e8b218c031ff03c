#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/render/panel.hpp"

namespace tubula {

/// The index axes of a panel.
struct View {
  int depth;
  int across;
  int vertical;

  bool upward() const { return vertical == 2; }
};

struct GraphStyle {
  Colour centerline;
  float dot_radius;
  bool outlined = false;  ///< Dots get a dark rim, which sets them off from a background of their own colour.
};

/// The image's extent along each axis in pixels of a picture with this longest side.
Index3 size_in_pixels(const Geometry& geometry, double longest_side);

/// Where the pixels of a panel that shows the whole of an image lie. Its third axis is the line of sight.
Geometry panel_geometry(const Geometry& geometry, const Index3& pixels, const View& view);

/// Draws on a panel that shows the whole of an image, `pixels` large. Forks are red, crossings green and ends
/// blue.
void draw_graph(Panel& panel, const Geometry& geometry, const Index3& pixels, const View& view,
                const Graph& graph, const GraphStyle& style);

}  // namespace tubula
