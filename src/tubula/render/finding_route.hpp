#pragma once

#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// The way along which a finding is shown, from the root's side, with the finding halfway. It runs on through
/// junctions and gaps, and straight on beyond free ends.
struct FindingRoute {
  /// It has all three diameters at each point: 0 in a gap, and NaN where they are unknown.
  Branch line;
  Vec3 target;       ///< The finding's position.
  Vec3 base;         ///< The place on the line that it belongs to.
  double width = 0;  ///< Of a view that holds the finding. The route is four times as long.
  bool is_sac = false;
  bool is_flat = false;
};

/// Those of the first `count` findings.
std::vector<FindingRoute> finding_routes(const Graph& graph, const Measures& measures, std::size_t count);

}  // namespace tubula
