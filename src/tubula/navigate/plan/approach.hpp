#pragma once

#include <string>
#include <vector>

#include "tubula/navigate/plan/obstacles.hpp"
#include "tubula/navigate/register/stations.hpp"

namespace tubula {

/// From where a needle reaches a target.
struct Approach {
  Branch route;      ///< From the first station on.
  Index branch = 0;  ///< In which that ends.
  Vec3 puncture;
  double depth = 0;  ///< From there to the target.
  double angle = 0;  ///< In degrees, between the needle and the airway.
  Passage passage;
};

/// Throws an input error if the target is far from every airway.
void check_within_chest(const std::vector<Station>& stations, const Vec3& target);

/// The shortest stab through one wall that a scope can reach and aim, and that keeps clear of any obstacles.
Approach approach_to(const Wall& wall, const std::vector<Station>& stations, const Vec3& target,
                     const std::optional<Obstacles>& obstacles);

/// Warnings of what even the best approach leaves to fear.
std::vector<std::string> hazards_of(const Approach& approach);

}  // namespace tubula
