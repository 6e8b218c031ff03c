#pragma once

#include <optional>
#include <vector>

#include "tubula/filters/segment_index.hpp"
#include "tubula/navigate/plan/target.hpp"

namespace tubula {

/// Host masks of uint8.
struct KnownVessels {
  Image mask;      ///< 0 and 1.
  Image searched;  ///< Not 0 where they were sought. Without it, that is the whole grid of `mask`.
};

/// What a needle meets between the airway's wall and its target, in mm.
struct Passage {
  std::optional<double> clearance;  ///< To the nearest vessel, if there is one. 0 in it.
  double in_vessels = 0;
  double unsearched = 0;  ///< Behind the wall, where a vessel would not have been found.
};

/// The vessels on the way to a target. A nodule can pass for a vessel, so those in its mask do not count.
class Obstacles {
 public:
  Obstacles(KnownVessels vessels, const Target& target);

  Passage passage_from(const Vec3& puncture) const;

 private:
  double clearance_at(const Vec3& point) const;

  KnownVessels vessels_;
  Vec3 goal_;
  Image lesion_;
  std::vector<TubeSegment> rim_;  ///< The centres of the vessels' outer voxels.
  std::optional<SegmentIndex> index_;
};

}  // namespace tubula
