// The stages of `segment_airways`.
#pragma once

#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/segment/airway/airways.hpp"
#include "tubula/segment/airway/lumen.hpp"

namespace tubula::airway {

/// In mm of airway inside lung: enough to be sure that a tree is the bronchial one.
inline constexpr float kSureLung = 100;

/// The airways that one seed leads to.
struct Tree {
  Index3 seed;
  std::vector<Segment> segments;  ///< Parents come before their children.
  LumenMask reached;
  float lung_length = 0;  ///< How much of the segments runs through lung. None, unless they fork there.
};

/// Growth with leak control. Each path of a front from `seed` is cut square to its own direction, and kept as
/// far as those cuts show an airway.
Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed, const StopPlane& stop_plane);

/// The same, but it stops once it has the wide airways and is sure of the lung.
Tree grow_initial_tree(const Context& context, const Scan& scan, const Index3& seed);

struct PreparedScan {
  Image floats;  ///< On the context's device.
  bool smoothed = false;
  float min_wall_contrast = 0;
};

/// Checks that the image is a CT, smooths it as much as its noise asks for, and fills what is not `within`
/// with tissue. `floats` may be changed.
PreparedScan prepare_scan(const Context& context, Image floats, const AirwayOptions& options);

/// Sets `values` to soft tissue where `within` is 0.
void fill_outside_cpu(const Context& context, const std::uint8_t* within, float* values, Index count);
void fill_outside_cuda(const Context& context, const std::uint8_t* within, float* values, Index count);

/// Adds the segments that a threshold reaches from a tree, each with the highest threshold that stays clear
/// of a leak there. These are the stubs that are too short for their cuts to confirm, and what lies behind a
/// stretch of uneven wall.
void add_flooded_segments(const Context& context, const Scan& scan, Tree& tree);

/// A front that steps from voxel to voxel gets farther on small voxels than on large ones, even if they show
/// no more. So the tree is grown on a grid of its own, with cubic voxels and the same sharpness for any scan.
class IsotropicGrid {
 public:
  IsotropicGrid(const Context& context, const Scan& scan);

  /// The tree from `seed` with its stubs, back on the scan's grid. `initial_tree` gives the box to search.
  Tree grow(const Tree& initial_tree, const Vec3f& seed, const StopPlane& stop_plane) const;

 private:
  const Context& context_;
  const Scan& scan_;
  float voxel_;
  Vec3f anchor_;  ///< A point of the grid.
};

/// The way from a tree's first fork toward the head. It is a bronchus if the tree holds no trachea.
struct Trachea {
  std::vector<CrossSection> sections;  ///< From the carina up, to the larynx or as far as the tree goes.
  StopPlane larynx;                    ///< It covers nothing if the way ends before.

  const Vec3f& middle() const { return sections[sections.size() / 2].centre; }
  const Vec3f& top() const { return sections.back().centre; }
  bool holds(const Vec3f& place) const;
};

/// Reads it from the shape of a tree that runs through lung. Neither the seed nor the scan's axes matter.
Trachea trachea_of(const Scan& scan, const Tree& tree);

/// A column of air inside tissue.
struct AirColumn {
  Vec3f middle;  ///< In lengths along the index axes.
  float length = 0;
  float radius = 0;
};

/// The columns along an index axis of a CT on the context's device, the most like a trachea first.
std::vector<AirColumn> find_air_columns(const Context& context, const Image& floats, int axis);

}  // namespace tubula::airway
