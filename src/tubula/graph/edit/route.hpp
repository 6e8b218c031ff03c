#pragma once

// Ways through a graph. A route is a `Branch` whose nodes mean nothing.

#include <cmath>
#include <utility>
#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

/// How a node is best reached.
struct Arrival {
  double length = INFINITY;
  int arm = -1;  ///< 2b or 2b + 1 for the ends of branch b. -1 at a start.
};

/// For each node, from the nearest of `starts`: nodes, each with the length that a way has there already
/// (Dijkstra, Numer Math 1, 1959).
std::vector<Arrival> shortest_ways(const Graph& graph, const std::vector<std::pair<Index, double>>& starts);

/// The part between two distances from the start. It runs backward if `to` is the smaller.
Branch stretch_of(const Branch& branch, double from, double to);

/// The shortest way along the centerlines between the places nearest to two points. Throws an input error if
/// a point is far from every vessel, or if the two are not connected.
Branch route_between(const Graph& graph, const Vec3& from, const Vec3& to);

/// From the free end of the bulkiest branch that has one, to the place furthest along the centerlines.
Branch main_route(const Graph& graph);

/// A place on a route. `across`, `down` and `ahead` are right-handed unit vectors, as for a camera.
struct RouteFrame {
  Vec3 position;
  Vec3 across;
  Vec3 down;
  Vec3 ahead;
  double radius = 0;
};

/// Frames exactly `step` apart along a route whose kinks are rounded. They do not twist: each is the one
/// before, turned only as the route bends. The first `across` is nearest to the patient's left, or to the
/// back if the route starts sideways. For a `flat` route it stays in the xy plane.
std::vector<RouteFrame> frames_along(const Branch& route, double step, bool flat = false);

}  // namespace tubula
