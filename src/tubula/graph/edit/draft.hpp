#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/graph.hpp"

namespace tubula {

/// The point of a branch's axis that is nearest to some other point.
struct Spot {
  Index piece = 0;
  std::size_t step = 0;  ///< It lies between this point of the branch and the next.
  double fraction = 0;
  double along = 0;  ///< From the branch's first point.
  double gap = 0;    ///< To the other point.
};

/// A graph that is being edited. Its branches are pieces of the original's. Nothing is merged or numbered
/// anew before `finish`, so the original's ids stay valid.
class Draft {
 public:
  Draft(const Graph& original, std::vector<Index> root_nodes);

  /// With the pieces that were removed.
  const Graph& graph() const { return graph_; }
  Index origin(Index piece) const { return origins_[piece]; }

  /// On the pieces that are left. Throws a usage error that names `role` unless the point is near one.
  Spot locate(const Vec3& point, std::string_view role) const;
  /// The node that the spot lies within, or else a new one that splits its piece.
  Index node_at(const Spot& spot);
  void split(const Vec3& point);
  void remove(Index piece);

  /// These two take ids of the original.
  void join(Index first, Index second);
  void name(Index id, const std::string& text);

  /// Whether a branch is left at any root.
  bool has_root() const;
  void root_only_at(Index node) { root_nodes_ = {node}; }

  Graph finish() const;

 private:
  struct NodeState {
    int degree = 0;
    bool was_junction = false;
    bool is_fused = false;  ///< Its two pieces were joined.
  };

  std::vector<Index> pieces_of(Index id) const;
  std::optional<Spot> nearest_spot(const std::vector<Index>& pieces, const Vec3& point) const;
  Index add_node(const Vec3& position);
  void add_piece(Branch piece, Index origin);
  void detach(Index node);
  Index cut(const Spot& spot);
  bool join_at_shared_node(Index first, Index second);
  void bridge(Index piece, int side, const Spot& target);
  void make_one_vessel(Index first, Index second);

  Graph graph_;
  std::vector<Index> root_nodes_;
  std::vector<Index> origins_;
  std::vector<bool> removed_;
  std::vector<NodeState> states_;
  DisjointSets vessels_;  ///< Of the original's branches, as they were joined.
};

/// "1.5,2,-3", or two numbers in 2D.
std::string point_text(const Vec3& point, int dimension);

}  // namespace tubula
