#pragma once

// Roots, generations and the orders of Strahler (Trans Am Geophys Union 38(6), 1957).

#include <optional>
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

/// The first point of an arm that is this far from its node, or else its last.
Vec3 point_along(const Graph& graph, int arm, double reach);

/// From one of a branch's points to a later one or the same, between these nodes.
Branch part_of(const Branch& branch, int first, int last, const std::array<Index, 2>& nodes);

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

/// Whether a tree that starts here has come out of the graph's optic disc.
bool is_at_disc(const Graph& graph, const Vec3& point);

/// Where vessels really meet: at the nodes, which keep their numbers, except that each vessel that passes
/// through a crossing gets a place of its own.
Meetings separate_crossings(const Graph& graph, const Meetings& nodes, const std::vector<Arm>& arms,
                            const std::vector<bool>& crossings);

/// Grows a tree from each root, and fills in `Measures::roots` and each branch's place in its tree. Returns,
/// for each meeting, the arm by which it was reached, or -1.
std::vector<int> orient(const Graph& graph, const Meetings& meetings, const std::vector<Arm>& arms,
                        const std::vector<Vec3>& roots, Measures& measures);

/// The box-counting dimension of the centerlines, with boxes of two voxels or more. Nothing if the graph is
/// too small for three sizes of box, or is not finite.
std::optional<double> box_dimension(const Graph& graph, double voxel);

/// `here` are the arms at the node, and `inlet` is the parent's, or -1 at a root.
JunctionMeasures measure_branching(Index node, std::span<const int> here, int inlet,
                                   const std::vector<Arm>& arms);

/// `vessels` tells which of the arms belong together.
JunctionMeasures measure_crossing(Index node, std::span<const int> here, const Meetings& vessels,
                                  const std::vector<Arm>& arms);

// Branches that follow each other through nodes at which only two meet.

/// The arm by which each branch is entered, in order.
using Chain = std::vector<int>;

struct Chained {
  /// A branch for each chain, with the label and name of its first. All nodes are still there.
  Graph graph;
  std::vector<Chain> chains;  ///< They are in the order of their lowest branches, and run the way of those.
};

/// Makes one branch of the two at each node that is `passed`. A ring keeps one of its nodes.
Chained chain_through(const Graph& graph, const std::vector<bool>& passed);

/// Makes a border node of an inner point. The part beyond it becomes the last branch.
void cut_branch(Graph& graph, Index id, int point);

/// Drops the nodes without a branch, and gives the others the kind that their branches make them.
void renumber_nodes(Graph& graph);

/// Which nodes are borders that a vessel just runs through: all but those at which a root lies exactly, and
/// those at the optic disc.
std::vector<bool> borders_between(const Graph& graph, const std::vector<Vec3>& roots);

}  // namespace tubula
