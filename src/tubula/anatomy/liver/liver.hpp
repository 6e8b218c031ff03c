#pragma once

#include <functional>
#include <vector>

#include "tubula/anatomy/trees/trees.hpp"
#include "tubula/graph/measures.hpp"
#include "tubula/segment/organs/parts.hpp"

namespace tubula {

/// Splits the veins into the portal and the hepatic tree, and returns the roots of the two. Without both
/// trunks it does nothing. `brightness` gives that of the branches as they then are.
std::vector<Vec3> name_liver_veins(Graph& graph, const LiverTrunks& trunks,
                                   const std::function<std::vector<float>()>& brightness, double max_gap);

/// Where the main veins may start that have broken off from a given hepatic root. It may cut branches there.
std::vector<TreeRoot> mouths_near(Graph& graph, const TreeRoot& hepatic, const Vec3& portal);

/// Gives each voxel of a liver, a uint8 host mask, to the nearest portal branch (Selle and others, IEEE TMI
/// 21(11), 2002). Fills in the liver's measures, and returns each voxel's territory, or nothing without a
/// portal tree.
Image find_territories(const Context& context, const Graph& graph, const Image& liver, Measures& measures);

}  // namespace tubula
