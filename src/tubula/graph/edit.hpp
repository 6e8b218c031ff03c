#pragma once

// docs/tools.md describes the corrections.

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// Ids are those of the graph before any of these. Points are in its frame, and in or just beside a vessel.
struct Edits {
  std::vector<Index> deletions;
  /// Each pair becomes one branch, across a gap if need be. An end that faces the other's side meets it in a
  /// new junction.
  std::vector<std::array<Index, 2>> joins;
  std::vector<std::pair<Index, std::string>> names;  ///< An empty name removes the branch's.
  std::vector<Vec3> splits;                          ///< Each makes two branches, which meet at a border.
  std::vector<Vec3> path;     ///< Keeps only the shortest ways from the first point to the others.
  std::vector<Vec3> subtree;  ///< Keeps only what is downstream of the first point, up to any others.
  std::vector<Vec3> roots;    ///< They replace the earlier roots of their trees.
};

/// The corrected graph, numbered anew. A bad id or point is a usage error.
Graph edit_graph(const Context& context, const Graph& graph, const Edits& edits);

}  // namespace tubula
