#include "tubula/graph/hierarchy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// The arm at whose node a tree starts if it is rooted at `point`. On a terminal branch that is the free
/// end, unless the point is in the junction itself.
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

/// Spreads from the roots along the widest branch first, so that a loop is cut at its thinnest.
class Forest {
 public:
  Forest(const Graph& graph, const Meetings& meetings, Measures& measures)
      : graph_(graph),
        meetings_(meetings),
        measures_(measures),
        inlets_(meetings.count(), kUnreached),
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

  std::vector<int> finish() {
    // Two daughters of the highest order raise their parent's by one.
    std::vector<int> highest(taken_.size());
    std::ranges::reverse(order_);
    for (const int id : order_) {
      const BranchMeasures& branch = measures_.branches[id];
      if (!branch.parent) continue;
      int& sibling = highest[*branch.parent];
      int& order = measures_.branches[*branch.parent].strahler_order;
      order = std::max(order, branch.strahler_order + (branch.strahler_order == sibling ? 1 : 0));
      sibling = std::max(sibling, branch.strahler_order);
    }
    std::ranges::replace(inlets_, kUnreached, -1);
    return std::move(inlets_);
  }

 private:
  static constexpr int kUnreached = -2;

  void reach(int place, int inlet) {
    inlets_[place] = inlet;
    for (const int arm : meetings_.at(place)) {
      if (taken_[arm / 2]) continue;
      taken_[arm / 2] = true;
      order_.push_back(arm / 2);
      BranchMeasures& branch = measures_.branches[arm / 2];
      branch.upstream_node = node_of_arm(graph_, arm);
      if (inlet >= 0) {
        branch.parent = inlet / 2;
        branch.generation =
            measures_.branches[inlet / 2].generation + (meetings_.at(place).size() > 2 ? 1 : 0);
      }
      frontier_.emplace(branch.mean_diameter, arm ^ 1);
    }
  }

  const Graph& graph_;
  const Meetings& meetings_;
  Measures& measures_;
  std::vector<int> inlets_;
  std::vector<bool> taken_;
  std::vector<int> order_;  ///< The branches, each after its parent.
  std::priority_queue<std::pair<double, int>> frontier_;
};

}  // namespace

Meetings::Meetings(std::vector<int> places, int count)
    : places_(std::move(places)), starts_(count + 1), arms_(places_.size()) {
  for (const int place : places_) ++starts_[place];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int arm = static_cast<int>(places_.size()) - 1; arm >= 0; --arm) arms_[--starts_[places_[arm]]] = arm;
}

Meetings untangle(const Meetings& nodes, const std::vector<Arm>& arms, const std::vector<bool>& crossings) {
  std::vector<int> places = nodes.places();
  int count = nodes.count();
  for (int node = 0; node < nodes.count(); ++node) {
    const std::span<const int> here = nodes.at(node);
    if (!crossings[node] || here.size() != 4) continue;
    const auto bend = [&](int a, int b) { return dot(arms[here[a]].direction, arms[here[b]].direction); };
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
      const int place = meetings.place_of(arm);
      if (!forest.has_reached(place) && (!free_ends || meetings.at(place).size() == 1))
        starts.emplace_back(-arms[arm].diameter, arm);
    }
    std::sort(starts.begin(), starts.end());
    for (const auto& start : starts) {
      forest.plant(start.second);
      forest.grow();
    }
  }
  return forest.finish();
}

}  // namespace tubula
