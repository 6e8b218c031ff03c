#include "tubula/graph/edit/route.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "tubula/core/message.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

struct RoutePlace {
  Index branch = 0;
  double along = 0;
};

double length_to_end(const Branch& branch, int end) {
  return end == 0 ? 0 : branch.length();
}

void require_branches(const Graph& graph) {
  if (graph.branches.empty())
    throw input_error("there is no vessel to follow; give a graph that has branches");
}

RoutePlace place_near(const Graph& graph, const Vec3& point) {
  // A click near a vessel's wall is meant for it. In mm or pixels.
  constexpr double kSlack = 5;
  RoutePlace nearest;
  double least = INFINITY;
  double radius = 0;
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const Branch& branch = graph.branches[id];
    double along = 0;
    for (std::size_t i = 1; i < branch.points.size(); ++i) {
      const TubeSegment segment{branch.points[i - 1], branch.points[i], branch.radii[i - 1], branch.radii[i]};
      const double fraction = segment.nearest_fraction(point);
      const double length = distance(segment.start, segment.end);
      if (const double gap = distance(point, segment.position_at(fraction)); gap < least) {
        least = gap;
        radius = segment.radius_at(fraction);
        nearest = {id, along + fraction * length};
      }
      along += length;
    }
  }
  if (least <= 2 * radius + kSlack) return nearest;
  throw input_error(
      "the point {:g},{:g},{:g} is {:.1f} {} from the nearest centerline; give a point in a vessel, in LPS",
      point.x, point.y, point.z, least, name(graph.units));
}

std::vector<Arrival> ways_from(const Graph& graph, const RoutePlace& start) {
  const Branch& own = graph.branches[start.branch];
  return shortest_ways(graph,
                       {{own.nodes[0], start.along}, {own.nodes[1], std::abs(own.length() - start.along)}});
}

void append(Branch& route, const Branch& stretch) {
  for (std::size_t i = 0; i < stretch.points.size(); ++i) {
    if (!route.points.empty() && route.points.back() == stretch.points[i]) continue;
    route.points.push_back(stretch.points[i]);
    route.radii.push_back(stretch.radii[i]);
  }
}

Branch route_to_node(const Graph& graph, const RoutePlace& start, const std::vector<Arrival>& ways,
                     Index node) {
  std::vector<int> arms;
  for (; ways[node].arm >= 0; node = node_of_arm(graph, arms.back() ^ 1)) arms.push_back(ways[node].arm);
  // Both ends of a ring are one node.
  const Branch& own = graph.branches[start.branch];
  const bool is_back = node == own.nodes[0] && ways[node].length == start.along;
  Branch route = stretch_of(own, start.along, is_back ? 0 : own.length());
  std::ranges::reverse(arms);
  for (const int arm : arms) {
    const Branch& branch = graph.branches[arm / 2];
    append(route, stretch_of(branch, length_to_end(branch, 1 - arm % 2), length_to_end(branch, arm % 2)));
  }
  return route;
}

/// The points at whole multiples of `step` along the branch.
Branch evenly_spaced(const Branch& branch, double step) {
  Branch even{.points = {branch.points.front()}, .radii = {branch.radii.front()}};
  double along = 0;
  for (std::size_t i = 1; i < branch.points.size(); ++i) {
    const TubeSegment segment{branch.points[i - 1], branch.points[i], branch.radii[i - 1], branch.radii[i]};
    const double length = distance(segment.start, segment.end);
    const auto next = [&] { return static_cast<double>(even.points.size()) * step - along; };
    while (length > 0 && next() <= length + 1e-3 * step) {
      const double fraction = next() / length;
      even.points.push_back(segment.position_at(fraction));
      even.radii.push_back(segment.radius_at(fraction));
    }
    along += length;
  }
  return even;
}

/// Where a route turns within its radius, as at a junction, its cross-sections would intersect.
Branch rounded(const Branch& route) {
  constexpr double kPointsPerRadius = 4;
  const double length = route.length();
  const double pieces =
      std::clamp(std::ceil(2 * kPointsPerRadius * length / route.mean_diameter()), 2.0, 1e5);
  Branch even = evenly_spaced(route, length / pieces);
  const Vec3 origin = even.points.front();
  for (Vec3& point : even.points) point -= origin;
  // Thin stretches are held more firmly, and so are the ends.
  const double mean_radius = std::max(route.mean_diameter() / 2, 1e-9);
  std::vector<float> weights;
  for (const double radius : even.radii)
    weights.push_back(
        static_cast<float>(std::pow(std::clamp(mean_radius / std::max(radius, 1e-9), 0.5, 4.0), 4)));
  weights.front() = weights.back() = 1e4;
  even.points = smooth(even.points, weights, 0.6 * kPointsPerRadius);
  for (Vec3& point : even.points) point += origin;
  return even;
}

/// Along a chord that reaches equally far to both sides, which evens out the corners of a polyline.
Vec3 tangent_at(const std::vector<Vec3>& points, std::size_t i, std::size_t reach) {
  reach = std::max<std::size_t>(1, std::min({reach, i, points.size() - 1 - i}));
  return normalized(points[std::min(i + reach, points.size() - 1)] - points[i - std::min(i, reach)]);
}

}  // namespace

std::vector<Arrival> shortest_ways(const Graph& graph, const std::vector<std::pair<Index, double>>& starts) {
  const Meetings meetings = meetings_at_nodes(graph);
  std::vector<Arrival> arrivals(graph.nodes.size());
  std::priority_queue<std::pair<double, Index>> queue;
  const auto offer = [&](Index node, const Arrival& arrival) {
    if (!(arrival.length < arrivals[node].length)) return;
    arrivals[node] = arrival;
    queue.emplace(-arrival.length, node);
  };
  for (const auto& [node, length] : starts) offer(node, {length});
  while (!queue.empty()) {
    const auto [negated, node] = queue.top();
    queue.pop();
    if (-negated > arrivals[node].length) continue;
    for (const int arm : meetings.at(node))
      offer(node_of_arm(graph, arm ^ 1), {graph.branches[arm / 2].length() - negated, arm ^ 1});
  }
  return arrivals;
}

Branch stretch_of(const Branch& branch, double from, double to) {
  Branch stretch;
  double along = 0;
  for (std::size_t i = 1; i < branch.points.size(); ++i) {
    const TubeSegment segment{branch.points[i - 1], branch.points[i], branch.radii[i - 1], branch.radii[i]};
    const double length = distance(segment.start, segment.end);
    const double first = std::min(from, to) - along;
    const double last = std::max(from, to) - along;
    along += length;
    if (last < 0 || (first > length && i + 1 < branch.points.size())) continue;
    for (const double offset : {first, last}) {
      const double fraction = length > 0 ? std::clamp(offset / length, 0.0, 1.0) : 0;
      if (offset == first && !stretch.points.empty()) continue;
      stretch.points.push_back(segment.position_at(fraction));
      stretch.radii.push_back(segment.radius_at(fraction));
    }
  }
  if (to < from) {
    std::ranges::reverse(stretch.points);
    std::ranges::reverse(stretch.radii);
  }
  return stretch;
}

Branch route_between(const Graph& graph, const Vec3& from, const Vec3& to) {
  require_branches(graph);
  const RoutePlace start = place_near(graph, from);
  const std::vector<Arrival> ways = ways_from(graph, start);
  const RoutePlace goal = place_near(graph, to);
  const Branch& last = graph.branches[goal.branch];
  const auto length_by = [&](int end) {
    return ways[last.nodes[end]].length + std::abs(length_to_end(last, end) - goal.along);
  };
  const int end = length_by(1) < length_by(0) ? 1 : 0;
  if (std::isinf(length_by(end))) {
    throw input_error(
        "the two points are not connected: they lie on branches {} and {}, of separate vessels; give two "
        "points of one tree",
        start.branch, goal.branch);
  }
  if (goal.branch == start.branch && std::abs(goal.along - start.along) <= length_by(end))
    return stretch_of(last, start.along, goal.along);
  Branch route = route_to_node(graph, start, ways, last.nodes[end]);
  append(route, stretch_of(last, length_to_end(last, end), goal.along));
  return route;
}

Branch main_route(const Graph& graph) {
  require_branches(graph);
  const std::vector<int> degrees = graph.degrees();
  const auto rank = [&](const Branch& branch) {
    const bool has_free_end = degrees[branch.nodes[0]] == 1 || degrees[branch.nodes[1]] == 1;
    return std::pair{has_free_end, branch.length() * std::pow(branch.mean_diameter(), 3)};
  };
  const auto trunk = std::ranges::max_element(graph.branches, {}, rank);
  if (trunk->nodes[0] == trunk->nodes[1]) return *trunk;
  const bool from_last = degrees[trunk->nodes[0]] > degrees[trunk->nodes[1]];
  const RoutePlace start{trunk - graph.branches.begin(), from_last ? trunk->length() : 0};
  const std::vector<Arrival> ways = ways_from(graph, start);
  const auto reach = [](const Arrival& step) { return std::isinf(step.length) ? -1 : step.length; };
  return route_to_node(graph, start, ways, std::ranges::max_element(ways, {}, reach) - ways.begin());
}

std::vector<RouteFrame> frames_along(const Branch& route, double step, bool flat) {
  const Branch even = route.length() >= step ? evenly_spaced(rounded(route), step) : Branch();
  if (even.points.size() < 2) {
    throw input_error("the path is only {:.2g} long, too short to follow; choose a longer one",
                      route.length());
  }
  const auto reach = static_cast<std::size_t>(std::min(route.mean_diameter() / 8 / step, 1e6) + 1);
  std::vector<RouteFrame> frames;
  for (std::size_t i = 0; i < even.points.size(); ++i) {
    const Vec3 ahead = tangent_at(even.points, i, reach);
    Vec3 across = std::abs(ahead.x) < 0.8 ? Vec3{1, 0, 0} : Vec3{0, 1, 0};
    if (flat) {
      across = cross(ahead, Vec3{0, 0, 1});
    } else if (i > 0) {
      // The least rotation that takes the last tangent to this one.
      const RouteFrame& before = frames.back();
      across = before.across - (before.ahead + ahead) *
                                   (dot(before.across, ahead) / std::max(1 + dot(before.ahead, ahead), 1e-9));
    }
    across = normalized(across - ahead * dot(across, ahead));
    frames.push_back({even.points[i], across, cross(ahead, across), ahead, even.radii[i]});
  }
  return frames;
}

}  // namespace tubula
