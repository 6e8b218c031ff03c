#pragma once

#include "tubula/anatomy/trees/lineage.hpp"

namespace tubula {

constexpr double kMinLobarLength = 15;  ///< In mm, of a thin lobar bronchus with all below it.
constexpr double kUpperLobeRise = 15;   ///< Only that lobe rises so many mm from the right stem's first fork.

/// On the left, the middle one is the lingula.
enum class LungRegion { upper, middle, apex_of_lower, base };

/// An airway's graph, and where its subtrees lie. `side` is 1 on the patient's left, and -1 on the right.
struct BronchialTree {
  BronchialTree(const Context& on, Graph& airway)
      : context(on), graph(airway), measures(measure_graph(on, airway)), lineage(measures) {}

  const Vec3& start_of(Index id) const { return graph.nodes[measures.branches[id].upstream_node].position; }
  double diameter(Index id) const { return measures.branches[id].mean_diameter; }
  bool runs_down(Index id) const {
    return measures.branches[id].upstream_node == graph.branches[id].nodes[0];
  }

  double length_below(Index first) const;
  Vec3 heading_of(Index first) const;
  LungRegion region_of(Index first, double side) const;
  /// How far a subtree reaches from its start.
  double reach_of(Index first, const Vec3& way) const;

  /// Returns the upper part.
  Index cut(Index id, int point);

  const Context& context;
  Graph& graph;
  Measures measures;
  Lineage lineage;
};

}  // namespace tubula
