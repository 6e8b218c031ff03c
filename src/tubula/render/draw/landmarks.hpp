#pragma once

#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

struct Landmark {
  Vec3 centre;
  double radius = 0;
  bool is_faint = false;
};

/// The circles that show a retina's disc, zones and fovea.
inline std::vector<Landmark> landmark_circles(const Graph& graph) {
  if (!graph.retina || !graph.retina->disc) return {};
  const auto& [centre, diameter] = *graph.retina->disc;
  std::vector<Landmark> circles{{centre, diameter / 2, graph.retina->is_disc_guessed}};
  for (const double radius : Disc::kZoneRadii) circles.push_back({centre, radius * diameter, true});
  if (graph.retina->fovea) circles.push_back({*graph.retina->fovea, diameter / 12});
  return circles;
}

}  // namespace tubula
