#pragma once

#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway/section.hpp"

namespace tubula::airway {

/// A plane that growth does not cross.
struct Lid {
  Vec3f place;
  Vec3f outward;  ///< Zero if there is no lid.

  bool exists() const { return outward != Vec3f{}; }
  bool covers(const Vec3f& other) const { return dot(other - place, outward) > 0; }
};

/// A stretch of airway, from where it leaves an earlier one to its tip.
struct Limb {
  int parent = -1;           ///< None if it starts at the seed.
  std::vector<Index3> path;  ///< Touching voxels. The first lies in the parent's lumen.
  std::vector<Ring> rings;   ///< One for each.
  std::vector<float> steps;  ///< The length that each stands for.

  /// The number of the ring that is nearest to a place.
  Index nearest(const Vec3f& place) const;

  void truncate(int count) {
    path.resize(count);
    rings.resize(count);
    steps.resize(count);
  }
};

/// The voxels inside the limbs that have been added.
class LumenMask {
 public:
  LumenMask(const Scan& scan, const Lid& lid)
      : scan_(&scan), lid_(lid), owners_(scan.values.size), stamps_(scan.values.size) {}

  /// Floods each ring up to its level, and no farther than it reaches. Limbs are numbered as they come.
  void add(const Limb& limb);

  /// The first limb that holds the voxel, or -1.
  int owner(const Index3& voxel) const { return scan_->contains(voxel) ? owners_.get(voxel) - 1 : -1; }
  /// Whether the voxel is in a limb, or on its rim.
  bool touches(const Index3& voxel) const;
  const Lid& lid() const { return lid_; }
  const std::vector<Index3>& voxels() const { return voxels_; }

 private:
  void claim(const Index3& voxel);
  void flood(const Index3& start, const Ring& ring);

  const Scan* scan_;
  Lid lid_;
  SparseGrid owners_;
  SparseGrid stamps_;  ///< The last flood that came by.
  std::vector<Index3> voxels_;
  int limbs_ = 0;
  int floods_ = 0;
};

}  // namespace tubula::airway
