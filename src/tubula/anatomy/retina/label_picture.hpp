#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"

namespace tubula::retina {

/// On the grid of a graph's uint8 host mask: 1 in an artery, 2 in a vein, 3 in both, and else 0.
Image label_picture(const Graph& graph, const Image& mask);

}  // namespace tubula::retina
