// A photograph's centerlines before they are parted into trees, with every gap that a vessel may cross.
#pragma once

#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula::retina {

struct Web {
  /// Where a link comes from.
  struct Origin {
    int branch = -1;  ///< Negative for a bridge over a gap.
    int first = 0;    ///< Among that branch's points.
    int last = 0;
    double cost = 0;  ///< Of a bridge, which is 0 for a short gap straight ahead.

    bool is_bridge() const { return branch < 0; }
  };

  Graph links;  ///< The branches, cut where a bridge lands, and then the bridges.
  std::vector<Origin> origins;
};

Web web_of(const Graph& graph, double pixel);

/// Whether an artery and whether a vein runs along a link.
using Carried = std::array<bool, 2>;

/// Arteries and veins, labelled and named, which share a node only where they cross.
Graph trees_of(const Web& web, const std::vector<Carried>& carried);

}  // namespace tubula::retina
