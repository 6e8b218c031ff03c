#pragma once

#include "tubula/compute/context.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway/section.hpp"

namespace tubula::airway {

/// A plane that growth does not cross.
struct StopPlane {
  Vec3f place;
  Vec3f outward;  ///< Zero if there is no stop plane.

  bool exists() const { return outward != Vec3f{}; }
  bool covers(const Vec3f& other) const { return dot(other - place, outward) > 0; }
};

/// A stretch of airway, from where it leaves an earlier one to its tip.
struct Segment {
  int parent = -1;                     ///< None if it starts at the seed.
  std::vector<Index3> path;            ///< Touching voxels. The first lies in the parent's lumen.
  std::vector<CrossSection> sections;  ///< One for each.
  std::vector<float> steps;            ///< The length that each stands for.

  /// The number of the section that is nearest to a place.
  Index nearest(const Vec3f& place) const;

  void truncate(int count) {
    path.resize(count);
    sections.resize(count);
    steps.resize(count);
  }
};

/// The voxels inside the segments that have been added.
class LumenMask {
 public:
  LumenMask(const Context& context, const Scan& scan, const StopPlane& stop_plane)
      : context_(&context), scan_(&scan), stop_plane_(stop_plane), owners_(scan.values.size) {}

  /// Floods each section up to its level, and no farther than it reaches. Segments are numbered as they come.
  void add(const Segment& segment);

  /// The first segment that holds the voxel, or -1.
  int owner(const Index3& voxel) const {
    return scan_->contains(voxel) ? std::max(owners_.get(voxel), 0) - 1 : -1;
  }
  /// Whether the voxel is in a segment, or on its rim.
  bool touches(const Index3& voxel) const { return scan_->contains(voxel) && owners_.get(voxel) != 0; }
  const StopPlane& stop_plane() const { return stop_plane_; }
  const std::vector<Index3>& voxels() const { return voxels_; }

 private:
  static constexpr int kRim = -1;

  void claim(const Index3& voxel);
  /// The voxels that it would add.
  std::vector<Index3> flood(const Index3& start, const CrossSection& section) const;

  const Context* context_;
  const Scan* scan_;
  StopPlane stop_plane_;
  SparseGrid owners_;  ///< Segments from 1, or `kRim`.

  std::vector<Index3> voxels_;
  int segments_ = 0;
};

}  // namespace tubula::airway
