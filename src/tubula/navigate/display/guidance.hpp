#pragma once

#include <vector>

#include "tubula/navigate/register/stations.hpp"

namespace tubula {

/// What a needle is to reach.
struct Target {
  Vec3 centre;
  std::vector<Vec3> rim;     ///< Points all over its surface,
  double point_spacing = 0;  ///< about so far apart.
};

/// A small ball.
Target target_at(const Vec3& point);
/// From a host mask of 0 and 1. Throws an input error if it is empty.
Target target_in(const Image& mask);

/// From where a needle reaches a target.
struct Approach {
  Branch route;  ///< From the first station on.
  Vec3 puncture;
  double angle = 0;  ///< In degrees, between the needle and the airway.
};

/// The shortest stab through one wall that a scope can reach and aim. Throws an input error if the target
/// is far from every airway.
Approach approach_to(const Wall& wall, const std::vector<Station>& stations, const Vec3& target);

}  // namespace tubula
