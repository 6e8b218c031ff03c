#pragma once

#include <optional>
#include <vector>

#include "tubula/anatomy/trees/trees.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {

/// A graph as the splitting of trees sees it. Thinning turns the place where two vessels cross into junctions
/// with short bridges between, so each such cluster is one place.
struct Contacts {
  /// All ways to direct the arms of a place are tried, so it may have no more.
  static constexpr int kMostArms = 7;

  Contacts(const Graph& graph, const TreeEvidence& evidence);

  std::vector<int> root_arms;  ///< One for each root.
  std::vector<bool> is_bridge;
  std::vector<int> place_of_node;
  Meetings places;  ///< The arms of all bridges lie at the last.

  /// Of each arm, clear of its junction.
  std::vector<Vec3> directions;
  std::vector<double> radii;
};

/// The label of each branch's tree. Bridges get none.
std::vector<std::optional<Index>> follow_trees(const Graph& graph, const TreeEvidence& evidence,
                                               const Contacts& contacts);

}  // namespace tubula
