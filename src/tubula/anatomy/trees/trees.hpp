#pragma once

// Splits a graph into the trees that touch in it.

#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

struct TreeRoot {
  Vec3 place;
  Index label = 0;
  bool is_sure = true;  ///< Otherwise a tree may start here, or just pass by.
  double doubt = 0;     ///< From 0 to 1, at which a start here is as unlikely as one anywhere else.
};

struct TreeEvidence {
  std::vector<TreeRoot> roots;
  std::vector<float> brightness;  ///< Of each branch, or empty.
  double max_gap = 0;             ///< How far a piece may lie from the tree that it has broken off.
};

/// Gives each branch no name, and the label of the root from which calibre, direction and brightness best
/// carry on to it. The trees are parted wherever they meet. A short stretch that two of them share is then in
/// both, and one that only links them is in neither.
void split_trees(Graph& graph, const TreeEvidence& evidence);

/// The voxels of a uint8 host mask, each with the label of the vessel whose wall is nearest, or 0 if that has
/// none. Labels are from 1 to 255.
Image label_volume(const Context& context, const Graph& graph, const Image& mask);

}  // namespace tubula
