#pragma once

#include <vector>

#include <functional>
#include <optional>
#include "tubula/graph/prune/prune.hpp"

namespace tubula {

/// Where a network has changed since it was last asked. At first, that is everywhere.
class Changes {
 public:
  /// The nodes at which a path has changed.
  std::vector<int> nodes(const Network& network);
  /// The paths that have such a node.
  std::vector<int> paths(const Network& network);

 private:
  std::vector<char> changed_nodes(const Network& network);

  int seen_ = -1;
};

/// What a path's own stretch, outside its junctions, shows.
struct Support {
  float diameters = 0;        ///< The length that is vessel, counted in diameters.
  float clear_diameters = 0;  ///< The part of that which reaches the high threshold.
  float clean_diameters = 0;  ///< The part of that which has no bone near.
  float known_diameters = 0;  ///< The length in a wide lumen that the segmenter confirmed.
  float share = 0;            ///< Of the stretch.

  /// At least 1 for a path that is a vessel by its own sections.
  float score() const;
};

/// The rules that take turns until none finds anything. Each looks again only where the network has changed,
/// so nothing but `Network::rebuild` may change that while this lives. They return whether they changed it.
class Pruner {
 public:
  Pruner(const Context& context, Network& network);

  /// Removes what thinning adds to a vessel tree: spurs that barely leave their parent, stubs that are no
  /// longer than they are wide, and links between junctions that lie inside each other.
  bool simplify(Stubs stubs = Stubs::drop);

  /// Opens the loops that voxel steps leave in the crotch of a narrow fork. The radii must be the skeleton's.
  bool open_pinholes();

  /// Thinning leaves twigs toward the edges of a flat lumen, and into each bump or sac. None of their
  /// sections is a tube of its own, which those of a branch are.
  bool drop_wall_twigs(const SectionImage& image);

  /// Removes what the latest sections do not show to be vessels: tails and side branches that run into plates
  /// or balls, shortcuts between touching walls, and pieces that are faint throughout.
  void drop_unsupported(const VesselLimits& limits);

 private:
  /// A path that may be no more than two walls touching.
  struct Shortcut {
    float rank;  ///< The lowest goes first.
    int path;
    float longest_detour;
    float least_radius = 0;  ///< Of the detour's paths: threads beside a trunk do not replace it.
  };

  /// Removes each changed path that is a shortcut, if its nodes stay joined within its longest detour.
  bool open_loops(Changes& changes,
                  const std::function<std::optional<Shortcut>(const NodeEnds&, int)>& as_shortcut);
  /// Removes the paths that `pick` adds to its list for any changed junction.
  bool drop_at_junctions(Changes& changes,
                         const std::function<void(const NodeEnds&, Ends, std::vector<int>&)>& pick);
  /// Listed again only once the network has changed.
  const NodeEnds& ends_at_nodes();
  bool prune_spurs();
  bool merge_junctions();
  bool open_loops_in_walls();
  void weigh(const VesselLimits& limits);
  const Support& support_of(int path) const { return supports_[network_.paths[path].stamp - first_stamp_]; }
  bool drop_weakest_twigs(const VesselLimits& limits);
  bool drop_shortcuts();
  bool cut_gaps(const VesselLimits& limits);
  void drop_faint_components();

  const Context& context_;
  Network& network_;
  int first_stamp_;
  std::optional<NodeEnds> ends_;
  std::pair<int, std::size_t> ends_state_;  ///< The last stamp and the number of paths that they are of.
  std::vector<Support> supports_;           ///< By stamp, from the first.
  struct {
    Changes spurs, links, pinholes, wall_twigs, wall_loops, supports, weak_twigs, shortcuts, gaps;
  } changes_;
};

}  // namespace tubula
