#pragma once

#include <span>
#include <vector>
#include "tubula/core/graph.hpp"
#include "tubula/graph/measures.hpp"

namespace tubula {

/// A branch as it leaves one of its nodes. The arms of branch b are numbered 2b and 2b + 1.
struct Arm {
  Vec3 direction;
  double diameter = 0;
  Index branch = 0;  ///< Its id in the tables, which differs where a vessel is measured across its borders.
};

inline Index node_of_arm(const Graph& graph, int arm) {
  return graph.branches[arm / 2].nodes[arm % 2];
}

/// The arms, grouped by the place at which they meet.
class Meetings {
 public:
  /// `places` gives each arm's, from 0 up to `count`.
  Meetings(std::vector<int> places, int count);

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  int place_of(int arm) const { return places_[arm]; }
  const std::vector<int>& places() const { return places_; }
  std::span<const int> at(Index place) const {
    return {arms_.data() + starts_[place], arms_.data() + starts_[place + 1]};
  }

 private:
  std::vector<int> places_;
  std::vector<int> starts_;
  std::vector<int> arms_;
};

Meetings meetings_at_nodes(const Graph& graph);

/// The arm at whose node a tree starts if it is rooted at `point`. On a terminal branch that is the free
/// end, unless the point is in the junction itself.
int arm_at(const Graph& graph, const Meetings& meetings, Vec3 point);

/// Where vessels really meet: at the nodes, which keep their numbers, except that each vessel that passes
/// through a crossing gets a place of its own.
Meetings untangle(const Meetings& nodes, const std::vector<Arm>& arms, const std::vector<bool>& crossings);

/// Grows a tree from each root, and fills in `Measures::roots` and each branch's place in its tree. Returns,
/// for each meeting, the arm by which it was reached, or -1.
std::vector<int> orient(const Graph& graph, const Meetings& meetings, const std::vector<Arm>& arms,
                        const std::vector<Vec3>& roots, Measures& measures);

}  // namespace tubula
