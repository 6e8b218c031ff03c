#include "tubula/graph/measure/hierarchy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// Blood runs from wide to narrow, so a tree has no single root if it could as well be fed from elsewhere.
/// Shares are of the diameter of the tree's widest branch.
constexpr struct RootParameters {
  double inlet_share = 0.6;          ///< Of the widest branch. Such an end is a second inlet,
  double neck_share = 0.75;          ///< if the way to it narrows to this share of its own.
  double loop_share = 0.5;           ///< A loop this wide all round is a second way,
  double loop_diameters = 6;         ///< if it is longer than the gap between touching vessels.
  Index mesh_loops = 10;             ///< A mesh has this many loops, however thin,
  Index mesh_branches_per_loop = 7;  ///< and this densely. Touching twigs close one in 16.
} kRoot;

bool has_disc(const Graph& graph) {
  return graph.retina && graph.retina->disc;
}

/// Spreads from the roots along the widest branch first, so that a loop is cut at its thinnest.
class Forest {
 public:
  Forest(const Graph& graph, const Meetings& meetings, Measures& measures)
      : graph_(graph),
        meetings_(meetings),
        measures_(measures),
        inlets_(meetings.count(), kUnreached),
        ways_(meetings.count()),
        taken_(graph.branches.size()) {}

  bool has_reached(int place) const { return inlets_[place] != kUnreached; }

  void plant(int arm) {
    const int place = meetings_.place_of(arm);
    if (has_reached(place)) return;
    measures_.roots.push_back(node_of_arm(graph_, arm));
    reach(place, -1);
  }

  void grow() {
    while (!frontier_.empty()) {
      const int inlet = frontier_.top().second;
      frontier_.pop();
      if (!has_reached(meetings_.place_of(inlet))) reach(meetings_.place_of(inlet), inlet);
    }
  }

  /// Grows a tree whose root is only a guess, and does not count its generations if that is ambiguous.
  void grow_from_guess(int arm, const std::vector<Arm>& arms) {
    if (has_reached(meetings_.place_of(arm))) return;
    const std::size_t first = order_.size();
    plant(arm);
    grow();
    const std::span<const int> tree = std::span(order_).subspan(first);
    const bool is_sure = has_disc(graph_)
                             ? is_at_disc(graph_, graph_.nodes[node_of_arm(graph_, arm)].position)
                             : is_free(arm) && has_single_root(tree, arms);
    if (is_sure) return;
    for (const int start : tree) measures_.branches[start / 2].generation.reset();
  }

  bool is_free(int arm) const { return meetings_.at(meetings_.place_of(arm)).size() == 1; }

  std::vector<int> finish() {
    // Two daughters of the highest order raise their parent's by one.
    std::vector<int> orders(taken_.size(), 1);
    std::vector<int> highest(taken_.size());
    std::ranges::reverse(order_);
    for (const int start : order_) {
      BranchMeasures& branch = measures_.branches[start / 2];
      const int own = orders[start / 2];
      if (branch.generation) branch.strahler_order = own;
      if (!branch.parent) continue;
      int& sibling = highest[*branch.parent];
      orders[*branch.parent] = std::max(orders[*branch.parent], own + (own == sibling ? 1 : 0));
      sibling = std::max(sibling, own);
    }
    std::ranges::replace(inlets_, kUnreached, -1);
    return std::move(inlets_);
  }

 private:
  static constexpr int kUnreached = -2;

  /// From the root to a place.
  struct Way {
    double length = 0;
    double neck = HUGE_VAL;  ///< The diameter of its thinnest branch.
    int generation = 0;      ///< Of the branches that leave the place.
  };

  void reach(int place, int inlet) {
    inlets_[place] = inlet;
    if (inlet >= 0) {
      const Way& before = ways_[meetings_.place_of(inlet ^ 1)];
      const BranchMeasures& parent = measures_.branches[inlet / 2];
      ways_[place] = {before.length + parent.length, std::min(before.neck, parent.mean_diameter),
                      before.generation + (meetings_.at(place).size() > 2 ? 1 : 0)};
    }
    for (const int arm : meetings_.at(place)) {
      if (taken_[arm / 2]) continue;
      taken_[arm / 2] = true;
      order_.push_back(arm);
      BranchMeasures& branch = measures_.branches[arm / 2];
      branch.upstream_node = node_of_arm(graph_, arm);
      branch.generation = ways_[place].generation;
      if (inlet >= 0) branch.parent = inlet / 2;
      frontier_.emplace(branch.mean_diameter, arm ^ 1);
    }
  }

  /// Whether the loop that a branch closes is longer than `limit`.
  bool closes_long_loop(int start, double limit) const {
    double length = measures_.branches[start / 2].length;
    int a = meetings_.place_of(start);
    int b = meetings_.place_of(start ^ 1);
    while (a != b && length <= limit) {
      if (inlets_[a] < 0 || (inlets_[b] >= 0 && ways_[a].length < ways_[b].length)) std::swap(a, b);
      length += measures_.branches[inlets_[a] / 2].length;
      a = meetings_.place_of(inlets_[a] ^ 1);
    }
    return length > limit;
  }

  bool has_single_root(std::span<const int> tree, const std::vector<Arm>& arms) const {
    double widest = 0;
    for (const int start : tree) widest = std::max(widest, measures_.branches[start / 2].mean_diameter);
    Index loops = 0;
    for (const int start : tree) {
      const int end = start ^ 1;
      if (is_free(end) && arms[end].diameter > kRoot.inlet_share * widest &&
          ways_[meetings_.place_of(start)].neck < kRoot.neck_share * arms[end].diameter)
        return false;
      if (inlets_[meetings_.place_of(end)] == end) continue;
      ++loops;
      if (measures_.branches[start / 2].mean_diameter > kRoot.loop_share * widest &&
          closes_long_loop(start, kRoot.loop_diameters * widest))
        return false;
    }
    return loops < kRoot.mesh_loops || loops * kRoot.mesh_branches_per_loop <= std::ssize(tree);
  }

  const Graph& graph_;
  const Meetings& meetings_;
  Measures& measures_;
  std::vector<int> inlets_;
  std::vector<Way> ways_;
  std::vector<bool> taken_;
  std::vector<int> order_;  ///< The arm by which each branch is entered, each after its parent's.
  std::priority_queue<std::pair<double, int>> frontier_;
};

}  // namespace

Meetings::Meetings(std::vector<int> places, int count)
    : places_(std::move(places)), starts_(count + 1), arms_(places_.size()) {
  for (const int place : places_) ++starts_[place];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int arm = static_cast<int>(places_.size()) - 1; arm >= 0; --arm) arms_[--starts_[places_[arm]]] = arm;
}

Meetings meetings_at_nodes(const Graph& graph) {
  std::vector<int> places(2 * graph.branches.size());
  for (int arm = 0; arm < std::ssize(places); ++arm) places[arm] = static_cast<int>(node_of_arm(graph, arm));
  return {std::move(places), static_cast<int>(graph.nodes.size())};
}

int arm_at(const Graph& graph, const Meetings& meetings, Vec3 point) {
  if (graph.dimension == 2) point.z = 0;
  int nearest = 0;
  double least = HUGE_VAL;
  for (int id = 0; id < std::ssize(graph.branches); ++id) {
    const std::vector<Vec3>& points = graph.branches[id].points;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Vec3 run = points[std::min(i + 1, points.size() - 1)] - points[i];
      const double share = std::clamp(dot(point - points[i], run) / (dot(run, run) + 1e-30), 0.0, 1.0);
      const double gap = distance(point, points[i] + run * share);
      if (gap < least) nearest = id;
      least = std::min(least, gap);
    }
  }
  const Branch& branch = graph.branches[nearest];
  const double to_first = distance(point, branch.points.front());
  const double to_last = distance(point, branch.points.back());
  const int arm = 2 * nearest + (to_last < to_first ? 1 : 0);
  const auto is_free = [&](int side) { return meetings.at(meetings.place_of(side)).size() == 1; };
  const bool is_at_node = std::min(to_first, to_last) <= std::max(branch.radii.front(), branch.radii.back());
  return !is_at_node && !is_free(arm) && is_free(arm ^ 1) ? arm ^ 1 : arm;
}

bool is_at_disc(const Graph& graph, const Vec3& point) {
  // Trunks that lie over each other on the disc may only show apart a little outside it.
  return has_disc(graph) && distance(point, graph.retina->disc->centre) < graph.retina->disc->diameter;
}

Meetings separate_crossings(const Graph& graph, const Meetings& nodes, const std::vector<Arm>& arms,
                            const std::vector<bool>& crossings) {
  std::vector<int> places = nodes.places();
  int count = nodes.count();
  for (int node = 0; node < nodes.count(); ++node) {
    const std::span<const int> here = nodes.at(node);
    if (!crossings[node] || here.size() != 4) continue;
    const auto bend = [&](int a, int b) {
      const bool are_alike = graph.branches[here[a] / 2].name == graph.branches[here[b] / 2].name;
      return dot(arms[here[a]].direction, arms[here[b]].direction) + (are_alike ? 0 : 2);
    };
    const std::array pairings{bend(0, 1) + bend(2, 3), bend(0, 2) + bend(1, 3), bend(0, 3) + bend(1, 2)};
    places[here[0]] = places[here[1 + (std::ranges::min_element(pairings) - pairings.begin())]] = count++;
  }
  return {std::move(places), count};
}

std::vector<int> orient(const Graph& graph, const Meetings& meetings, const std::vector<Arm>& arms,
                        const std::vector<Vec3>& roots, Measures& measures) {
  Forest forest(graph, meetings, measures);
  if (arms.empty()) return forest.finish();
  for (const Vec3& root : roots) forest.plant(arm_at(graph, meetings, root));
  forest.grow();
  // What the free ends leave over has none, such as a ring.
  for (const bool free_ends : {true, false}) {
    std::vector<std::pair<double, int>> starts;
    for (int arm = 0; arm < std::ssize(arms); ++arm) {
      const Vec3& place = graph.nodes[node_of_arm(graph, arm)].position;
      if (forest.has_reached(meetings.place_of(arm))) continue;
      if (free_ends && !forest.is_free(arm) && !is_at_disc(graph, place)) continue;
      starts.emplace_back(has_disc(graph) ? distance(place, graph.retina->disc->centre) : -arms[arm].diameter,
                          arm);
    }
    std::sort(starts.begin(), starts.end());
    for (const auto& start : starts) forest.grow_from_guess(start.second, arms);
  }
  return forest.finish();
}

}  // namespace tubula
