#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/render/projection.hpp"

namespace tubula {

/// A host RGB picture of the axial, coronal and sagittal projections side by side, or of the one plane of a
/// 2D image, in true proportions. Centerlines are yellow, junctions red, crossings (in 2D) green and ends
/// blue. The graph is in world coordinates. The views are radiological if the index axes are nearest to left,
/// posterior and superior.
/// `plain`, if given, gets each panel without the graph.
Image draw_overview(const Context& context, const Projections& projections, const Graph& graph,
                    std::vector<Image>* plain = nullptr);

/// Projects an image or a mask, and draws the overview.
Image render_overview(const Context& context, const Image& image, const Graph& graph);

}  // namespace tubula
