#include "tubula/navigate/register/stations.hpp"

#include <algorithm>

#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/edit/route.hpp"

namespace tubula {
namespace {

/// The thinnest bronchoscopes are 3 mm wide.
constexpr double kNarrowest = 1.5;

Index trachea_of(const Measures& measures) {
  return std::ranges::max_element(measures.branches, {}, &BranchMeasures::volume) - measures.branches.begin();
}

Index other_node(const Branch& branch, Index node) {
  return branch.nodes[branch.nodes[0] == node ? 1 : 0];
}

}  // namespace

std::optional<Vec3> overlooked_top(const Graph& graph, const Measures& measures) {
  const std::vector<BranchMeasures>& branches = measures.branches;
  if (branches.empty()) return std::nullopt;
  const Index trachea = trachea_of(measures);
  const auto is_wide = [&](Index id) {
    return branches[id].mean_diameter > 0.6 * branches[trachea].mean_diameter;
  };
  Index root = trachea;
  while (branches[root].parent) root = *branches[root].parent;
  if (is_wide(root)) return std::nullopt;

  // The lungs are on the side that has more airway.
  double downstream_excess = 0;
  for (Index id = 0; id < std::ssize(branches); ++id) {
    if (id == trachea || branches[id].component != branches[trachea].component) continue;
    Index above = id;
    while (above != trachea && branches[above].parent) above = *branches[above].parent;
    downstream_excess += above == trachea ? branches[id].length : -branches[id].length;
  }
  Index top = branches[trachea].upstream_node;
  if (downstream_excess < 0) top = other_node(graph.branches[trachea], top);

  // Spurs may have cut the trachea into several branches.
  std::vector<bool> passed(branches.size());
  passed[trachea] = true;
  for (Index id = 0; id < std::ssize(branches); ++id) {
    const Branch& branch = graph.branches[id];
    if (passed[id] || !is_wide(id) || (branch.nodes[0] != top && branch.nodes[1] != top)) continue;
    passed[id] = true;
    top = other_node(branch, top);
    id = -1;
  }
  return graph.nodes[top].position;
}

std::vector<Station> stations_of(const Graph& graph, const Measures& measures, const Wall& wall) {
  // Parents come before their children.
  std::vector<Index> order;
  std::vector<std::vector<Index>> children(graph.branches.size());
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const auto parent = measures.branches[id].parent;
    (parent ? children[*parent] : order).push_back(id);
  }
  for (std::size_t i = 0; i < order.size(); ++i)
    order.insert(order.end(), children[order[i]].begin(), children[order[i]].end());

  const Index trachea = trachea_of(measures);
  std::vector<Station> stations;
  std::vector<Index> last(graph.branches.size(), -1);
  for (const Index id : order) {
    const BranchMeasures& measured = measures.branches[id];
    if (measured.component != measures.branches[trachea].component) continue;
    Branch branch = graph.branches[id];
    if (branch.nodes[0] != measured.upstream_node) {
      std::ranges::reverse(branch.points);
      std::ranges::reverse(branch.radii);
    }
    last[id] = measured.parent ? last[*measured.parent] : -1;
    const double length = branch.length();
    const int count = 1 + static_cast<int>(length / std::clamp(measured.mean_diameter / 6, 1.0, 2.0));
    for (int i = 0; i < count; ++i) {
      const double along = (i + 0.5) * length / count;
      const Branch rest = stretch_of(branch, along, length);
      const double radius = rest.radii.front();
      const Branch around = stretch_of(branch, std::max(0.0, along - radius), along + radius);
      if (!wall.holds(rest.points.front())) continue;
      const bool is_open = last[id] < 0 || stations[last[id]].reachable;
      stations.push_back(
          {.position = rest.points.front(),
           .ahead = normalized(around.points.back() - around.points.front()),
           .radius = radius,
           .branch = id,
           .before = last[id],
           .reachable = is_open && (measured.mean_diameter >= 2 * kNarrowest || measured.length < 3)});
      last[id] = std::ssize(stations) - 1;
    }
  }
  if (std::ranges::none_of(stations, &Station::reachable)) {
    throw Error(
        ErrorKind::input,
        "the image holds no airway that is 3 mm wide and longer than that; give a chest CT or a mask of the "
        "airways, with its spacing in mm");
  }
  return stations;
}

const Station& station_near(const std::vector<Station>& stations, const Vec3& point) {
  const Station* nearest = stations.data();
  double least = INFINITY;
  for (const Station& station : stations) {
    const Vec3 offset = station.position - point;
    if (dot(offset, offset) >= least * least) continue;
    // A point near the wall of a wide airway can be nearer to the axis of a thin one next to it.
    const double gap = norm(offset);
    const double cost = gap + 3 * std::max(0.0, gap - station.radius);
    if (cost >= least) continue;
    least = cost;
    nearest = &station;
  }
  return *nearest;
}

}  // namespace tubula
