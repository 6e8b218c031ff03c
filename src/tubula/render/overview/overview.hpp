#pragma once

#include <span>
#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {

/// A host RGB picture of the graph over its views, side by side and cropped to the vessels, with a scale bar,
/// the patient's sides if they are known, and a key to any labels. Without views, the graph is drawn on
/// black.
Image draw_overview(const Context& context, std::span<const Image> views, const Graph& graph);

/// The same over the views of these projections, which `views` gets if it is given.
Image draw_overview(const Context& context, const Projections& projections, const Graph& graph,
                    std::vector<Image>* views = nullptr);

/// Where the pixels of the overview's panels lie. They have one scale.
std::vector<Geometry> overview_panels(std::span<const Image> views, const Graph& graph);

/// The RGB view of a 2D host image, in its own colours and true proportions.
Image photograph_view(const Context& context, const Image& photograph);

}  // namespace tubula
