#pragma once

#include "tubula/core/graph.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

/// A host RGB picture of a 2D host image in its own colours and true proportions, with the graph drawn on it.
/// Centerlines are white, forks red, crossings green and ends blue.
/// `plain`, if given, gets the picture without the graph.
Image draw_on_photograph(const Image& photograph, const Graph& graph, std::vector<Image>* plain = nullptr);

}  // namespace tubula
