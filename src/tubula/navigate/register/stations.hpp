#pragma once

#include <optional>
#include <vector>

#include "tubula/graph/measures.hpp"
#include "tubula/navigate/register/wall.hpp"

namespace tubula {

/// A place on the centerlines.
struct Station {
  Vec3 position;
  Vec3 ahead;  ///< Along the airway, away from the trachea.
  double radius = 0;
  Index branch = 0;
  Index before = -1;       ///< The next station toward the trachea, which comes earlier in the list.
  bool reachable = false;  ///< Whether a scope gets there from the trachea.
};

/// The top of the trachea, if spurs at the larynx have left the tree rooted at a wider bronchus.
std::optional<Vec3> overlooked_top(const Graph& graph, const Measures& measures);

/// Stations in the lumen, a millimetre or two apart. Throws an input error if a scope fits nowhere.
std::vector<Station> stations_of(const Graph& graph, const Measures& measures, const Wall& wall);

/// The station whose stretch of airway a point lies in, or nearest to.
const Station& station_near(const std::vector<Station>& stations, const Vec3& point);

}  // namespace tubula
