// The stages of `segment_airways`.
#pragma once

#include "tubula/segment/airway/airways.hpp"
#include "tubula/segment/airway/tree.hpp"

namespace tubula::airway {

struct PreparedScan {
  Image floats;  ///< On the context's device.
  bool smoothed = false;
  float faintest_wall = 0;
};

/// Checks that the image is a CT, smooths it as much as its noise asks for, and fills what is not `within`
/// with tissue. `floats` may be changed.
PreparedScan prepare_scan(const Context& context, Image floats, const AirwayOptions& options);

/// Sets `values` to soft tissue where `within` is 0.
void fill_outside_cpu(const Context& context, const std::uint8_t* within, float* values, Index count);
void fill_outside_cuda(const Context& context, const std::uint8_t* within, float* values, Index count);

/// Adds the limbs that a threshold reaches from a tree, each with the highest threshold that stays clear of
/// a leak there. These are the stubs that are too short for their cuts to bear them out, and what lies behind
/// a stretch of uneven wall.
void add_flooded_limbs(const Scan& scan, Tree& tree);

/// A front that steps from voxel to voxel gets farther on small voxels than on large ones, even if they show
/// no more. So the tree is grown on a grid of its own, with cubic voxels and the same sharpness for any scan.
class EvenGrid {
 public:
  EvenGrid(const Context& context, const Scan& scan);

  /// The tree from `seed` with its stubs, back on the scan's grid. `scout` says where to look.
  Tree grow(const Tree& scout, const Vec3f& seed, const Lid& lid) const;

 private:
  const Context& context_;
  const Scan& scan_;
  float voxel_;
  Vec3f anchor_;  ///< A point of the grid.
};

/// The way from a tree's first fork toward the head. It is a bronchus if the tree holds no trachea.
struct Trachea {
  std::vector<Ring> rings;  ///< From the carina up, to the larynx or as far as the tree goes.
  Lid larynx;               ///< It covers nothing if the way ends before.

  const Vec3f& middle() const { return rings[rings.size() / 2].centre; }
  const Vec3f& top() const { return rings.back().centre; }
  bool holds(const Vec3f& place) const;
};

/// Reads it from the shape of a tree that runs through lung. Neither the seed nor the scan's axes matter.
Trachea trachea_of(const Scan& scan, const Tree& tree);

}  // namespace tubula::airway
